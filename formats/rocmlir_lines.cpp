#include <fmt/format.h>

#include "formats/lines.h"
#include "formats/problem_set.h"
#include "formats/text.h"
#include "formats/vocabulary.h"

namespace hone::formats {
namespace {

// rocMLIR's runner tries every value of a flag that is left out.
std::vector<bool> truth_values(Flags& flags, std::string_view name) {
  const std::string word = flags.word({name});
  if (word.empty()) return {false, true};
  if (one_of(word, {"true", "1"})) return {true};
  if (one_of(word, {"false", "0"})) return {false};
  throw std::invalid_argument(fmt::format("{}: '{}' is not true or false", name, excerpt(word)));
}

}  // namespace

ParsedLine parse_rocmlir_gemm(Flags& flags) {
  if (flags.has({"-gemmO", "-transQ", "-seq_len_q"})) throw Unsupported("fused GEMMs or attention");
  std::vector<v1::DataType> types{v1::F32, v1::F16, v1::BF16};
  if (flags.has({"-t"})) types = {data_type_named(flags.word({"-t"}))};
  if (flags.has({"-scaledGemm"})) throw Unsupported("scaled GEMM");
  if (truth_values(flags, "-transO").front()) throw Unsupported("transposed output");

  v1::Problem problem;
  if (flags.has({"-out_datatype"})) {
    problem.set_output_dtype(data_type_named(flags.word({"-out_datatype"})));
  }
  v1::Gemm& gemm = *problem.mutable_gemm();
  gemm.set_batch(flags.extent({"-g"}, 1));
  gemm.set_m(flags.extent({"-m"}));
  gemm.set_n(flags.extent({"-n"}));
  gemm.set_k(flags.extent({"-k"}));

  ParsedLine parsed;
  for (const v1::DataType type : types) {
    for (const bool trans_a : truth_values(flags, "-transA")) {
      for (const bool trans_b : truth_values(flags, "-transB")) {
        problem.set_dtype(type);
        gemm.set_trans_a(trans_a);
        gemm.set_trans_b(trans_b);
        parsed.problems.push_back(problem);
      }
    }
  }
  flags.report_unknown({}, parsed.notices);
  return parsed;
}

}  // namespace hone::formats
