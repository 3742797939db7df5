#include "tuner/runner/reference.h"

#include <cmath>

#include "proto/problem.h"

namespace hone::tuner {
namespace {

static_assert(device::kMaxSteps >= kMaxEpilogueSteps);

// In units of the root of the sum of the terms' squares. With signed random terms the partial sums
// wander about that far from zero, and each addition may truncate by 2^-23 of its partial sum. The
// factor of 4 makes this a strict bound up to 16 terms and seven standard deviations beyond.
double sum_tolerance(const v1::Problem& problem) {
  const double accumulation = 4 * 0x1p-23 * static_cast<double>(depth(problem) + 4);
  // Each factor may be truncated to 10 bits.
  return accumulation + (problem.allow_tf32() ? 4 * 0x1p-9 : 0);
}

device::Product conv_product(const v1::Problem& problem) {
  const ConvShape s(problem.conv());
  const std::vector<Tensor> all = tensors(problem);
  const int64_t channels = s.channels / s.groups;
  const int64_t filters = s.filters / s.groups;
  const auto strides = [](const Tensor& t, int grouped_axis, int64_t group_size) {
    const auto& by = t.strides;
    return device::Strides{by[grouped_axis] * group_size, by[0], by[1], by[2], by[3]};
  };
  // clang-format off
  return {.input_strides = strides(all[0], 1, channels),
          .weight_strides = strides(all[1], 0, filters),
          .output_strides = strides(all.back(), 1, filters),
          .groups = s.groups, .images = s.batch, .channels = channels, .filters = filters,
          .in_h = s.in_h, .in_w = s.in_w, .filter_h = s.filter_h, .filter_w = s.filter_w,
          .out_h = s.out_h, .out_w = s.out_w, .stride_h = s.stride_h, .stride_w = s.stride_w,
          .dilation_h = s.dilation_h, .dilation_w = s.dilation_w,
          .pad_top = s.pad_top, .pad_left = s.pad_left, .bias_group_stride = filters};
  // clang-format on
}

device::Product gemm_product(const v1::Gemm& g) {
  const auto strides = [](int64_t batch, int64_t pitch, bool rows_contiguous) {
    return rows_contiguous ? device::Strides{batch, pitch, 1} : device::Strides{batch, 1, pitch};
  };
  // clang-format off
  return {.input_strides = strides(g.stride_a(), g.lda(), !g.trans_a()),
          .weight_strides = strides(g.stride_b(), g.ldb(), g.trans_b()),
          .output_strides = strides(g.stride_c(), g.ldc(), true),
          .groups = g.batch(), .images = g.m(), .channels = g.k(), .filters = g.n(),
          .in_h = 1, .in_w = 1, .filter_h = 1, .filter_w = 1, .out_h = 1, .out_w = 1};
  // clang-format on
}

device::Step device_step(const v1::EpilogueStep& step) {
  const bool rectifier =
      step.op() == v1::EpilogueStep::RELU || step.op() == v1::EpilogueStep::RELU6;
  device::Step result{step.op(), 1, rectifier ? 0 : -INFINITY,
                      step.op() == v1::EpilogueStep::RELU6 ? 6 : INFINITY};
  if (step.has_alpha()) result.alpha = step.alpha();
  if (step.has_min()) result.min = step.min();
  if (step.has_max()) result.max = step.max();
  return result;
}

device::Rotation rotation_of(const v1::Problem& problem, const std::vector<std::byte*>& inputs) {
  const v1::Rope& r = problem.rope();
  const bool gathered = r.positions() == v1::Rope::GATHERED;
  // clang-format off
  return {.input = inputs[0], .cos = inputs[1], .sin = inputs[2],
          .positions = gathered ? nullptr : reinterpret_cast<const device::i64*>(inputs[3]),
          .type = device_type(problem.dtype()),
          .batch = r.batch(), .heads = r.heads(), .seq = r.seq(), .head_dim = r.head_dim(),
          .rotary_dim = r.rotary_dim(), .max_positions = r.max_positions(),
          .interleaved = r.interleaved(), .heads_inside = r.layout() == v1::Rope::BSHD,
          .from_start = r.positions() == v1::Rope::START};
  // clang-format on
}

}  // namespace

void compute_bounds(Workbench& bench, const v1::Problem& problem,
                    const std::vector<std::byte*>& inputs, bool exact_sums, device::Bounds bounds) {
  if (problem.has_rope()) {
    device::Rotation rotation = rotation_of(problem, inputs);
    rotation.bounds = bounds;
    bench.compute(rotation);
    return;
  }
  device::Product product =
      problem.has_conv() ? conv_product(problem) : gemm_product(problem.gemm());
  product.input = inputs[0];
  product.weight = inputs[1];
  product.type = device_type(problem.dtype());
  product.tolerance = exact_sums ? 0 : sum_tolerance(problem);
  product.bounds = bounds;
  size_t next_operand = 2;
  for (const auto& step : problem.epilogue()) {
    device::Step& added = product.steps[product.step_count++] = device_step(step);
    if (takes_tensor(step.op())) added.operand = inputs[next_operand++];
  }
  bench.compute(product);
}

}  // namespace hone::tuner
