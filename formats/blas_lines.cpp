// hipblaslt-bench, rocblas-bench and TunableOp, which all speak of column-major matrices.
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "formats/lines.h"
#include "formats/problem_set.h"
#include "formats/text.h"
#include "formats/vocabulary.h"

namespace hone::formats {
namespace {

// In the libraries' own terms.
struct ColumnMajorGemm {
  int m = 0, n = 0, k = 0, batch = 1;
  bool trans_a = false, trans_b = false;
  int64_t lda = 0, ldb = 0, ldd = 0;
  std::optional<int64_t> stride_a, stride_b, stride_d;
};

// A column-major m x n product has the bytes of a row-major n x m one with the operands swapped.
// The libraries' clients raise a pitch or an output stride that is too small, and so does this.
v1::Gemm row_major(const ColumnMajorGemm& theirs) {
  v1::Gemm gemm;
  gemm.set_m(theirs.n);
  gemm.set_n(theirs.m);
  gemm.set_k(theirs.k);
  gemm.set_batch(theirs.batch);
  gemm.set_trans_a(theirs.trans_b);
  gemm.set_trans_b(theirs.trans_a);
  gemm.set_lda(std::max<int64_t>(theirs.ldb, theirs.trans_b ? theirs.n : theirs.k));
  gemm.set_ldb(std::max<int64_t>(theirs.lda, theirs.trans_a ? theirs.k : theirs.m));
  gemm.set_ldc(std::max<int64_t>(theirs.ldd, theirs.m));
  if (theirs.stride_b) gemm.set_stride_a(*theirs.stride_b);
  if (theirs.stride_a) gemm.set_stride_b(*theirs.stride_a);
  const int64_t stride = theirs.stride_d.value_or(0);
  const bool stacked = stride / std::max(gemm.m(), 1) >= gemm.ldc();
  const bool side_by_side = gemm.ldc() / std::max(gemm.batch(), 1) >= stride;
  if (stride >= gemm.n() && (stacked || side_by_side)) gemm.set_stride_c(stride);
  return gemm;
}

bool transposed(std::string_view letter) {
  if (one_of(letter, {"n", "t", "c"})) return letter != "n";
  throw std::invalid_argument(fmt::format("transpose: '{}' is not N, T or C", excerpt(letter)));
}

// What the two benchmark programs share. C, which beta multiplies, becomes the operand of an ADD.
v1::Problem read_bench_gemm(Flags& flags, std::string_view usual_type, bool batched, bool bias) {
  const std::string precision = flags.word({"-r", "--precision"}, usual_type);
  v1::Problem problem;
  problem.set_dtype(data_type_named(flags.word({"--a_type"}, precision)));
  if (data_type_named(flags.word({"--b_type"}, precision)) != problem.dtype()) {
    throw Unsupported("inputs of two types");
  }
  const std::string c_type = flags.word({"--c_type"}, flags.word({"--d_type"}, precision));
  problem.set_output_dtype(data_type_named(flags.word({"--d_type"}, c_type)));
  const std::string compute = flags.word({"--compute_type"}, "s");
  if (one_of(compute, {"f64_r", "d"})) throw Unsupported("accumulation in f64");
  problem.set_allow_tf32(one_of(compute, {"x", "xf32_r"}) || flags.extent({"--math_mode"}, 0) == 1);

  constexpr int kUsualExtent = 128;
  const int batch = flags.extent({"--batch_count"}, 1);
  ColumnMajorGemm theirs{
      .m = flags.extent({"-m", "--sizem"}, kUsualExtent),
      .n = flags.extent({"-n", "--sizen"}, kUsualExtent),
      .k = flags.extent({"-k", "--sizek"}, kUsualExtent),
      .batch = batched ? batch : 1,
      .trans_a = transposed(flags.word({"--transA", "--transposeA"}, "n")),
      .trans_b = transposed(flags.word({"--transB", "--transposeB"}, "n")),
      .lda = flags.integer({"--lda"}).value_or(0),
      .ldb = flags.integer({"--ldb"}).value_or(0),
      .ldd = flags.integer({"--ldc"}).value_or(0),
      .stride_a = flags.integer({"--stride_a"}),
      .stride_b = flags.integer({"--stride_b"}),
      .stride_d = flags.integer({"--stride_c"}),
  };
  const v1::Gemm with_c = row_major(theirs);
  theirs.ldd = flags.integer({"--ldd"}).value_or(theirs.ldd);
  if (const auto stride = flags.integer({"--stride_d"})) theirs.stride_d = stride;
  *problem.mutable_gemm() = row_major(theirs);

  append_step(problem, v1::EpilogueStep::SCALE).set_alpha(flags.real({"--alpha"}, 1));
  if (bias) append_step(problem, v1::EpilogueStep::BIAS);
  if (const float beta = flags.real({"--beta"}, 0); beta != 0) {
    if (data_type_named(c_type) != problem.output_dtype() || with_c.ldc() != problem.gemm().ldc() ||
        (theirs.batch > 1 && with_c.stride_c() != problem.gemm().stride_c())) {
      throw Unsupported("C laid out unlike the output");
    }
    append_step(problem, v1::EpilogueStep::ADD).set_alpha(beta);
  }
  return problem;
}

void append_activation(const std::string& name, v1::Problem& problem) {
  if (name == "relu") {
    append_step(problem, v1::EpilogueStep::RELU);
  } else if (name == "gelu") {
    // hipBLASLt's GELU is the tanh approximation.
    append_step(problem, v1::EpilogueStep::GELU_TANH);
  } else if (one_of(name, {"swish", "silu"})) {
    append_step(problem, v1::EpilogueStep::SILU);
  } else if (name == "sigmoid") {
    append_step(problem, v1::EpilogueStep::SIGMOID);
  } else if (name != "none") {
    throw Unsupported("the activation " + excerpt(name));
  }
}

std::vector<std::string_view> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t start = text.find_first_not_of(separators); start < text.size();) {
    const size_t end = text.find_first_of(separators, start);
    parts.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

// "tn_M_N_K", then "_B_BATCH" and "_ld_LDA_LDB_LDC" where present.
ColumnMajorGemm read_tunableop_key(std::string_view key) {
  const std::string text = lowered(key);
  const std::vector<std::string_view> parts = split_at(text, "_");
  const auto malformed = [&] {
    return std::invalid_argument(fmt::format("'{}' is not a TunableOp key", excerpt(key)));
  };
  size_t next = 1;
  const auto number = [&] {
    if (next >= parts.size()) throw malformed();
    return parse_integer(parts[next++], "TunableOp key");
  };
  const auto marker = [&](std::string_view word) {
    const bool found = next < parts.size() && parts[next] == word;
    if (found) ++next;
    return found;
  };
  if (parts.empty() || parts[0].size() != 2) throw malformed();
  ColumnMajorGemm theirs{.m = narrowed(number()),
                         .n = narrowed(number()),
                         .k = narrowed(number()),
                         .batch = marker("b") ? narrowed(number()) : 1,
                         .trans_a = transposed(parts[0].substr(0, 1)),
                         .trans_b = transposed(parts[0].substr(1))};
  if (marker("ld")) {
    theirs.lda = number();
    theirs.ldb = number();
    theirs.ldd = number();
  }
  if (next != parts.size()) throw malformed();
  return theirs;
}

}  // namespace

ParsedLine parse_hipblaslt(Flags& flags) {
  if (flags.has({"--grouped_gemm"})) throw Unsupported("grouped GEMM");
  if (flags.has({"--gradient"})) throw Unsupported("backward GEMM");
  if (flags.extent({"--batch_mode"}, 0) != 0) throw Unsupported("batch of pointers");
  const bool bias = flags.has({"--bias_vector"});
  v1::Problem problem = read_bench_gemm(flags, "f16_r", /*batched=*/true, bias);
  if (flags.has({"--use_e", "--amaxD"})) throw Unsupported("GEMM with a second output");
  if (flags.has({"--scaleAlpha_vector"})) throw Unsupported("scaled GEMM");
  if (flags.has({"--swizzleA", "--swizzleB"})) throw Unsupported("swizzled operands");
  for (const std::string_view scale : {"--scaleA", "--scaleB", "--scaleC", "--scaleD"}) {
    if (flags.has({scale}) && !one_of(flags.value({scale}), {"0", "none"})) {
      throw Unsupported("scaled GEMM");
    }
  }
  const std::string source = flags.word({"--bias_source"}, "d");
  const std::string bias_type = flags.word({"--bias_type"}, "default");
  if (bias && source != "d") throw Unsupported("backward GEMM");
  if (bias && bias_type != "default" && data_type_named(bias_type) != problem.output_dtype()) {
    throw Unsupported("bias of another type than the output");
  }
  append_activation(flags.word({"--activation_type"}, "none"), problem);

  ParsedLine parsed{{problem}};
  // clang-format off
  flags.report_unknown(
      {"--api_method", "--algo_method", "--solution_index", "--requested_solution", "-i", "--iters",
       "-j", "--cold_iters", "--rotating", "--initialization", "--device", "--workspace", "-f",
       "--function", "--scale_type", "--lde", "--stride_e", "--alphai", "--betai", "--splitk",
       "--wgm", "--any_stride", "--c_equal_d", "--HMM", "-v", "--verify", "--use_user_args",
       "--log_function_name", "--print_kernel_info", "--use_gpu_timer", "--flush", "--aux_type"},
      parsed.notices);
  // clang-format on
  return parsed;
}

ParsedLine parse_rocblas(Flags& flags) {
  if (flags.has({"--yaml", "--data"})) throw Unsupported("rocblas-bench given a file");
  const std::string function = flags.word({"-f", "--function"});
  if (function.empty()) throw std::invalid_argument("-f: missing");
  const bool strided = one_of(function, {"gemm_strided_batched", "gemm_strided_batched_ex"});
  const bool pointers = one_of(function, {"gemm_batched", "gemm_batched_ex"});
  if (!strided && !pointers && !one_of(function, {"gemm", "gemm_ex"})) {
    throw Unsupported("the rocBLAS function " + excerpt(function));
  }
  if (pointers && flags.extent({"--batch_count"}, 1) != 1) throw Unsupported("batch of pointers");

  ParsedLine parsed{{read_bench_gemm(flags, "f32_r", strided, /*bias=*/false)}};
  // clang-format off
  flags.report_unknown(
      {"--algo", "--solution_index", "--flags", "-i", "--iters", "-j", "--cold_iters", "-v",
       "--verify", "--initialization", "--device", "--api", "--workspace", "--workspace_size",
       "--atomics_allowed", "--atomics_not_allowed", "--alphai", "--betai"},
      parsed.notices);
  // clang-format on
  return parsed;
}

ParsedLine parse_tunableop(std::string_view row) {
  // A spreadsheet may have changed the separator or added quotes.
  const std::vector<std::string_view> fields = split_at(row, ",;\t\"' ");
  const std::string operation = fields.empty() ? "" : lowered(fields[0]);
  const size_t first = operation.find('_');
  const size_t last = operation.rfind('_');
  if (fields.size() < 2 || first == last) {
    throw std::invalid_argument("a TunableOp row is KIND_TYPE_XY,KEY");
  }
  const std::string kind = operation.substr(0, first);
  const std::string type = operation.substr(first + 1, last - first - 1);
  v1::Problem problem;
  problem.set_allow_tf32(type == "tf32");
  problem.set_dtype(problem.allow_tf32() ? v1::F32 : data_type_named(type));
  if (kind == "gemmandbiastunableop") {
    append_step(problem, v1::EpilogueStep::BIAS);
  } else if (!one_of(kind, {"gemmtunableop", "gemmstridedbatchedtunableop"})) {
    throw Unsupported(excerpt(fields[0].substr(0, first)));
  }
  *problem.mutable_gemm() = row_major(read_tunableop_key(fields[1]));
  return {{problem}};
}

}  // namespace hone::formats
