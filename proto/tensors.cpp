#include "proto/tensors.h"

#include <utility>

namespace hone {
namespace {

using Extents = std::vector<int64_t>;

Tensor packed_tensor(std::string role, v1::DataType type, Extents extents) {
  Extents strides(extents.size(), 1);
  for (size_t i = extents.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * extents[i];
  return {std::move(role), type, element_bytes(type), std::move(extents), std::move(strides)};
}

Tensor image_tensor(std::string role, v1::DataType type, Extents nchw, bool channels_last) {
  Tensor tensor = packed_tensor(std::move(role), type, std::move(nchw));
  const int64_t channels = tensor.extents[1];
  if (channels_last) {
    tensor.strides = {tensor.strides[0], 1, tensor.extents[3] * channels, channels};
  }
  return tensor;
}

Tensor matrix_tensor(std::string role, v1::DataType type, Extents extents, int64_t stride,
                     int64_t pitch) {
  if (stride == 0 && extents[0] > 1) extents[0] = 1;
  return {std::move(role), type, element_bytes(type), std::move(extents), {stride, pitch, 1}};
}

// Each of these three lists the inputs, then the output.
std::vector<Tensor> conv_tensors(const v1::Problem& problem) {
  const ConvShape s(problem.conv());
  return {image_tensor("input", problem.dtype(), {s.batch, s.channels, s.in_h, s.in_w},
                       s.channels_last),
          image_tensor("weight", problem.dtype(),
                       {s.filters, s.channels / s.groups, s.filter_h, s.filter_w}, s.channels_last),
          image_tensor("output", problem.output_dtype(), {s.batch, s.filters, s.out_h, s.out_w},
                       s.channels_last)};
}

std::vector<Tensor> gemm_tensors(const v1::Problem& problem) {
  const v1::Gemm& g = problem.gemm();
  Extents a{g.batch(), g.m(), g.k()};
  Extents b{g.batch(), g.k(), g.n()};
  if (g.trans_a()) std::swap(a[1], a[2]);
  if (g.trans_b()) std::swap(b[1], b[2]);
  Tensor output = packed_tensor("output", problem.output_dtype(), {g.batch(), g.m(), g.n()});
  output.strides = {g.stride_c(), g.ldc(), 1};
  return {matrix_tensor("input", problem.dtype(), a, g.stride_a(), g.lda()),
          matrix_tensor("weight", problem.dtype(), b, g.stride_b(), g.ldb()), output};
}

std::vector<Tensor> rope_tensors(const v1::Problem& problem) {
  const v1::Rope& r = problem.rope();
  Extents shape{r.batch(), r.heads(), r.seq(), r.head_dim()};
  if (r.layout() == v1::Rope::BSHD) std::swap(shape[1], shape[2]);
  const bool gathered = r.positions() == v1::Rope::GATHERED;
  const Extents table = gathered ? Extents{r.batch(), r.seq(), r.rotary_dim() / 2}
                                 : Extents{r.max_positions(), r.rotary_dim() / 2};
  std::vector<Tensor> all{packed_tensor("input", problem.dtype(), shape),
                          packed_tensor("cos", problem.dtype(), table),
                          packed_tensor("sin", problem.dtype(), table)};
  if (!gathered) {
    const bool start = r.positions() == v1::Rope::START;
    all.push_back(packed_tensor("positions", v1::DATA_TYPE_UNSPECIFIED,
                                start ? Extents{r.batch()} : Extents{r.batch(), r.seq()}));
    all.back().element_bytes = sizeof(int64_t);
  }
  all.push_back(packed_tensor("output", problem.output_dtype(), shape));
  return all;
}

}  // namespace

int element_bytes(v1::DataType type) { return type == v1::F32 ? 4 : 2; }

ConvShape::ConvShape(const v1::Conv& conv)
    : batch(conv.input(0)),
      channels(conv.input(1)),
      in_h(conv.input(2)),
      in_w(conv.input(3)),
      filters(conv.weight(0)),
      filter_h(conv.weight(2)),
      filter_w(conv.weight(3)),
      groups(conv.groups()),
      stride_h(conv.stride(0)),
      stride_w(conv.stride(1)),
      dilation_h(conv.dilation(0)),
      dilation_w(conv.dilation(1)),
      pad_top(conv.padding(0)),
      pad_left(conv.padding(1)),
      out_h((in_h + pad_top + conv.padding(2) - dilation_h * (filter_h - 1) - 1) / stride_h + 1),
      out_w((in_w + pad_left + conv.padding(3) - dilation_w * (filter_w - 1) - 1) / stride_w + 1),
      channels_last(conv.layout() == v1::Conv::NHWC) {}

int64_t Tensor::elements() const {
  int64_t product = 1;
  for (const int64_t extent : extents) product *= extent;
  return product;
}

int64_t Tensor::span_bytes() const {
  int64_t last = 0;
  for (size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] == 0) return 0;
    last += (extents[i] - 1) * strides[i];
  }
  return (last + 1) * element_bytes;
}

std::vector<Tensor> tensors(const v1::Problem& problem) {
  if (problem.has_rope()) return rope_tensors(problem);
  std::vector<Tensor> all = problem.has_conv() ? conv_tensors(problem) : gemm_tensors(problem);
  const Tensor output = all.back();
  const int64_t channels = output.extents[problem.has_conv() ? 1 : 2];
  int index = 0;
  for (const auto& step : problem.epilogue()) {
    if (!takes_tensor(step.op())) continue;
    Tensor operand =
        step.op() == v1::EpilogueStep::BIAS ? packed_tensor("", output.type, {channels}) : output;
    operand.role = "operand" + std::to_string(index++);
    all.insert(all.end() - 1, std::move(operand));
  }
  return all;
}

bool takes_tensor(v1::EpilogueStep::Op op) {
  return op == v1::EpilogueStep::BIAS || op == v1::EpilogueStep::ADD || op == v1::EpilogueStep::MUL;
}

int64_t depth(const v1::Problem& problem) {
  if (problem.has_gemm()) return problem.gemm().k();
  if (problem.has_rope()) return 2;
  const v1::Conv& conv = problem.conv();
  return int64_t{conv.weight(1)} * conv.weight(2) * conv.weight(3);
}

double flops(const v1::Problem& problem) {
  return 2.0 * static_cast<double>(tensors(problem).back().elements()) *
         static_cast<double>(depth(problem));
}

}  // namespace hone
