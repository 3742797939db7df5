#include "kernels/task.h"

#include <algorithm>

#include "proto/tensors.h"

namespace hone::kernels {
namespace {

// Leaves room in an int for tiles that overhang a tensor.
constexpr double kNarrowElements = 1 << 30;
constexpr double kCachedBytes = 32 << 20;

int instructions_of(v1::EpilogueStep::Op op) {
  switch (op) {
    case v1::EpilogueStep::GELU:
    case v1::EpilogueStep::TANH:
      return 12;
    case v1::EpilogueStep::SILU:
    case v1::EpilogueStep::SIGMOID:
    case v1::EpilogueStep::GELU_TANH:
      return 8;
    default:
      return 2;
  }
}

// A window's offsets reach into the padding.
double padded_elements(const v1::Conv& conv) {
  return 1.0 * conv.input(0) * conv.input(1) *
         (1.0 * conv.input(2) + conv.padding(0) + conv.padding(2)) *
         (1.0 * conv.input(3) + conv.padding(1) + conv.padding(3));
}

}  // namespace

Task::Task(const v1::Problem& canonical_problem, const v1::Device& device)
    : problem(canonical_problem),
      target(device),
      in_bytes(element_bytes(problem.dtype())),
      out_bytes(element_bytes(problem.output_dtype())),
      in_vector(problem.alignment_bytes() / in_bytes),
      out_vector(problem.alignment_bytes() / out_bytes) {
  for (const auto& step : problem.epilogue()) {
    epilogue_instructions += instructions_of(step.op());
    if (step.op() == v1::EpilogueStep::BIAS) {
      bias_mask |= uint64_t{1} << operands;
      ++biases;
    }
    if (takes_tensor(step.op())) ++operands;
  }
  double all_bytes = 0;
  for (const Tensor& tensor : tensors(problem)) {
    const auto bytes = static_cast<double>(tensor.span_bytes());
    all_bytes += bytes;
    if (tensor.role == "weight") dram_bytes = bytes;
    if (tensor.role == "output") empty = tensor.elements() == 0;
    wide |= bytes / tensor.element_bytes >= kNarrowElements;
  }
  dram_bytes = std::max(dram_bytes, all_bytes - kCachedBytes);
  wide |= problem.has_conv() && padded_elements(problem.conv()) >= kNarrowElements;
}

}  // namespace hone::kernels
