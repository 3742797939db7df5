#include "formats/migraphx.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/log.h"
#include "formats/text.h"
#include "formats/vocabulary.h"
#include "proto/problem.h"

namespace hone::formats {
namespace {

using CacheJson = nlohmann::json;

struct CacheShape {
  std::string type;
  std::vector<int64_t> lens, strides;

  // Counted from the last dimension, which is 1.
  [[nodiscard]] int len(size_t back) const { return narrowed(lens[lens.size() - back]); }
  [[nodiscard]] int64_t stride(size_t back) const { return strides[strides.size() - back]; }
};

std::vector<int64_t> read_sizes(const CacheJson& list) {
  std::vector<int64_t> sizes;
  for (const CacheJson& size : list) {
    if (!size.is_number_unsigned() || size.get<uint64_t>() > kMaxTensorBytes) {
      throw std::invalid_argument("a length or stride is not a whole number up to 2^40");
    }
    sizes.push_back(size);
  }
  return sizes;
}

// Leaves out a library's workspace, which is a vector of bytes.
std::vector<CacheShape> read_shapes(const CacheJson& list) {
  std::vector<CacheShape> shapes;
  for (const CacheJson& item : list) {
    CacheShape shape{item.at("type"), read_sizes(item.at("lens")), read_sizes(item.at("strides"))};
    if (shape.lens.size() != shape.strides.size()) {
      throw std::invalid_argument("lens and strides differ in length");
    }
    if (shape.type != "uint8_type" || shape.lens.size() != 1) shapes.push_back(std::move(shape));
  }
  return shapes;
}

struct CacheMatrices {
  bool transposed = false;
  int64_t pitch = 0, batch = 1, stride = 0;
};

CacheMatrices as_matrices(const CacheShape& shape) {
  if (shape.lens.size() < 2) throw std::invalid_argument("a matrix has fewer than two dimensions");
  CacheMatrices m{.transposed = shape.stride(1) != 1 && shape.len(1) != 1};
  const size_t rows = m.transposed ? 1 : 2;
  const size_t columns = 3 - rows;
  m.pitch = shape.len(rows) == 1 ? shape.len(columns) : shape.stride(rows);
  bool regular = m.pitch >= shape.len(columns) && (!m.transposed || shape.stride(2) == 1);
  for (size_t back = 3; back <= shape.lens.size(); ++back) {
    if (shape.len(back) <= 1) continue;
    if (m.batch == 1) m.stride = shape.stride(back);
    regular &= shape.stride(back) % m.batch == 0 && shape.stride(back) / m.batch == m.stride;
    m.batch = narrowed(m.batch * shape.len(back));
  }
  if (!regular) throw Unsupported("GEMM with irregular strides");
  return m;
}

// The shapes are A, B, C where it is added, the output's allocation, and the output.
v1::Problem library_gemm(const std::vector<CacheShape>& shapes) {
  if (shapes.size() < 3 || shapes.size() > 5) throw std::invalid_argument("expected 3 to 5 shapes");
  v1::Problem problem;
  problem.set_dtype(data_type_named(shapes[0].type));
  problem.set_output_dtype(data_type_named(shapes.back().type));
  if (shapes[1].type != shapes[0].type) throw Unsupported("inputs of two types");
  const CacheMatrices a = as_matrices(shapes[0]);
  const CacheMatrices b = as_matrices(shapes[1]);
  const CacheMatrices out = as_matrices(shapes.back());
  if (out.transposed) throw Unsupported("transposed output");

  v1::Gemm& gemm = *problem.mutable_gemm();
  gemm.set_m(shapes[0].len(2));
  gemm.set_k(shapes[0].len(1));
  gemm.set_n(shapes[1].len(1));
  gemm.set_batch(narrowed(out.batch));
  gemm.set_trans_a(a.transposed);
  gemm.set_trans_b(b.transposed);
  gemm.set_lda(a.pitch);
  gemm.set_ldb(b.pitch);
  gemm.set_ldc(out.pitch);
  gemm.set_stride_a(a.stride);
  gemm.set_stride_b(b.stride);
  gemm.set_stride_c(out.stride);
  if (shapes.size() == 5) {
    const std::vector<int64_t>& strides = shapes[2].strides;
    const bool one_row = !strides.empty() && strides.back() == 1 &&
                         std::all_of(strides.begin(), strides.end() - 1, std::logical_not{});
    if (!one_row && strides != shapes.back().strides) {
      throw Unsupported("C laid out unlike the output");
    }
    append_step(problem, one_row ? v1::EpilogueStep::BIAS : v1::EpilogueStep::ADD);
  }
  return problem;
}

// The shapes are the input, the weights, any fused inputs, and the output.
v1::Problem channelwise_conv(const std::vector<CacheShape>& shapes) {
  if (shapes.size() < 3) throw std::invalid_argument("expected at least 3 shapes");
  const CacheShape& input = shapes[0];
  const CacheShape& weight = shapes[1];
  const CacheShape& output = shapes.back();
  if (input.lens.size() != 4 || weight.lens.size() != 4 || output.lens.size() != 4) {
    throw Unsupported("channelwise convolution that is not 2-D");
  }
  v1::Problem problem;
  problem.set_dtype(data_type_named(input.type));
  problem.set_output_dtype(data_type_named(output.type));
  v1::Conv& conv = *problem.mutable_conv();
  for (const int64_t len : input.lens) conv.add_input(narrowed(len));
  for (const int64_t len : weight.lens) conv.add_weight(narrowed(len));
  conv.set_groups(conv.input(1) / std::max(conv.weight(1), 1));
  conv.set_layout(input.strides[1] == 1 && input.lens[1] > 1 ? v1::Conv::NHWC : v1::Conv::NCHW);
  const int pad_h = narrowed(output.lens[2] - input.lens[2] + weight.lens[2] - 1);
  const int pad_w = narrowed(output.lens[3] - input.lens[3] + weight.lens[3] - 1);
  for (const int pad : {pad_h / 2, pad_w / 2, pad_h - pad_h / 2, pad_w - pad_w / 2}) {
    conv.add_padding(pad);
  }
  return problem;
}

void read_key(const CacheJson& key, ProblemSet& problems, Reading& reading) {
  const std::string name = key.at("name");
  const CacheJson& problem = key.at("problem");
  if (name == "gpu::mlir_op") {
    read_log_line(problem.get<std::string>(), problems, reading);
    if (reading.entries.empty() && reading.notices.empty()) throw Unsupported("other MLIR problem");
  } else if (one_of(name, {"hipblaslt", "rocblas"})) {
    problems.add(library_gemm(read_shapes(problem)), reading);
  } else if (name == "gpu::channelwise_conv") {
    problems.add(channelwise_conv(read_shapes(problem)), reading);
    if (problem.size() > 3) reading.notices.emplace_back("ignored: fused operators with no name");
  } else {
    throw Unsupported("the MIGraphX operator " + excerpt(name));
  }
}

}  // namespace

void read_migraphx(Source& source, ProblemSet& problems) {
  constexpr size_t kMaxCacheBytes = size_t{256} << 20;
  int64_t index = 0;
  const auto read_pair = [&](const CacheJson& pair) {
    Reading reading =
        ProblemSet::attempt([&](Reading& result) { read_key(pair.at(0), problems, result); });
    ++index;
    if (!reading.error.empty()) reading.error = fmt::format("entry {}: {}", index, reading.error);
    problems.record(reading);
  };
  try {
    const auto cache = CacheJson::parse(source.rest(kMaxCacheBytes), nullptr, true, true);
    for (const CacheJson& pair : cache) {
      if (pair.at(0).contains("problem")) {
        read_pair(pair);
      } else {
        for (const CacheJson& of_device : pair.at(1)) read_pair(of_device);
      }
    }
  } catch (const CacheJson::exception& error) {
    // The rest quotes the file, raw and at any length.
    const std::string message = error.what();
    throw std::invalid_argument("not a MIGraphX problem cache: " +
                                message.substr(0, message.find("; last read")));
  }
}

}  // namespace hone::formats
