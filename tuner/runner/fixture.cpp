#include "tuner/runner/fixture.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tuner/runner/reference.h"

namespace hone::tuner {
namespace {

// In any of the three types, repeated.
constexpr device::u16 kQuietNan = 0x7fc0;
// Exact data counts in quarters, which keeps its sums on the slope of every activation.
constexpr float kExactUnit = 0.25F;

int64_t taps_of(const v1::Problem& problem) {
  return problem.has_conv() ? int64_t{problem.conv().weight(2)} * problem.conv().weight(3) : 1;
}

// Whether one NaN in the input leaves most of the output to show a dropped term.
bool nan_stays_local(const v1::Problem& problem) {
  if (problem.has_gemm()) {
    const v1::Gemm& g = problem.gemm();
    return int64_t{g.m()} * (g.stride_a() == 0 ? 1 : g.batch()) >= 4;
  }
  const ConvShape s(problem.conv());
  return s.batch * s.groups >= 4 || s.batch * s.out_h * s.out_w >= 4 * taps_of(problem);
}

std::vector<DataSet> data_sets_for(const v1::Problem& problem) {
  const int64_t shift = problem.alignment_bytes();
  std::vector<DataSet> sets{{"random data"}};
  if (problem.has_rope()) {
    sets.push_back({"random data with a NaN and stray positions", false, true, shift});
  } else if (nan_stays_local(problem)) {
    sets.push_back({"exact data with a NaN", true, true, shift});
  } else {
    sets.push_back({"exact data", true, false, shift});
    sets.push_back({"exact data with a NaN", true, true, shift});
  }
  return sets;
}

// The dimension of the input or the weight that is summed over.
int summed_axis(const v1::Problem& problem, bool weight) {
  if (problem.has_conv()) return 1;
  return (weight ? problem.gemm().trans_b() : !problem.gemm().trans_a()) ? 2 : 1;
}

// Walks the tensor in the order of memory, so that stores coalesce.
device::Fill fill_over(const Tensor& tensor, int axis) {
  std::vector<int> order(tensor.extents.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return tensor.strides[a] > tensor.strides[b]; });
  device::Fill fill{.type = device_type(tensor.type), .scale = 1, .extents = {1, 1, 1, 1}};
  for (size_t i = 0; i < order.size(); ++i) {
    fill.extents[i] = tensor.extents[order[i]];
    fill.strides[i] = tensor.strides[order[i]];
    if (order[i] == axis) fill.axis = static_cast<int>(i);
  }
  return fill;
}

device::Fill factor_fill(const v1::Problem& problem, const Tensor& tensor, bool exact) {
  const bool weight = tensor.role == "weight";
  device::Fill fill = fill_over(tensor, summed_axis(problem, weight));
  if (exact) {
    fill.pattern = weight ? device::Pattern::paired_weight : device::Pattern::paired_input;
    fill.channels = depth(problem) / taps_of(problem);
    // Over many taps, positive remainders would add up until they saturate.
    fill.positive_remainder = taps_of(problem) == 1;
    if (weight) fill.scale = kExactUnit;
  } else if (weight) {
    fill.scale = 1 / std::sqrt(static_cast<float>(std::max<int64_t>(depth(problem), 1)));
  }
  return fill;
}

bool is_multiplier(const v1::Problem& problem, size_t operand) {
  for (const auto& step : problem.epilogue()) {
    if (takes_tensor(step.op()) && operand-- == 0) return step.op() == v1::EpilogueStep::MUL;
  }
  return false;
}

device::Fill fill_for(const v1::Problem& problem, const Tensor& tensor, size_t index, bool exact) {
  if (!problem.has_rope() && index < 2) return factor_fill(problem, tensor, exact);
  device::Fill fill = fill_over(tensor, 0);
  if (exact) {
    fill.pattern = device::Pattern::two_values;
    fill.scale = kExactUnit;
    fill.base = is_multiplier(problem, index - 2) ? 1 : 0;
  }
  return fill;
}

std::vector<int64_t> positions_for(const v1::Rope& rope, int64_t count, bool stray, uint64_t seed) {
  const int64_t table = rope.max_positions();
  const int64_t run = rope.positions() == v1::Rope::START ? rope.seq() : 1;
  // The first leaves the table halfway through a run, and the last is inside it only as 32 bits.
  const std::array<int64_t, 3> strays{table - run / 2, -1, int64_t{1} << 32};
  std::mt19937_64 random(seed);
  std::vector<int64_t> positions(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto inside = static_cast<int64_t>(random() % std::max<int64_t>(table - run + 1, 1));
    positions[i] = stray && i % 2 == 0 ? strays[i / 2 % strays.size()] : inside;
  }
  return positions;
}

}  // namespace

Fixture::Fixture(Workbench& bench, v1::Problem problem)
    : bench_(bench),
      problem_(std::move(problem)),
      inputs_(tensors(problem_)),
      output_(inputs_.back()),
      data_sets_(data_sets_for(problem_)) {
  inputs_.pop_back();
  const int64_t bounds_bytes = aligned_size(output_.span_bytes());
  int64_t set_bytes = 2 * bounds_bytes;
  for (const Tensor& tensor : inputs_) set_bytes += guarded_size(tensor.span_bytes());
  const int64_t bytes = set_bytes * static_cast<int64_t>(data_sets_.size());
  memory_ = gpu::Buffer(bench.device(), bytes);
  bench.paint({band_of(memory_.data(), bytes, device::kPoison)});

  std::byte* next = memory_.data();
  uint64_t seed = 0;
  for (DataSet& set : data_sets_) {
    for (const Tensor& tensor : inputs_) {
      const int64_t shift =
          set.shift_bytes == 0 ? 0 : std::max<int64_t>(set.shift_bytes, tensor.element_bytes);
      set.inputs.push_back(next + kGuardBytes + shift);
      next += guarded_size(tensor.span_bytes());
    }
    set.bounds = {next, next + bounds_bytes, device_type(output_.type)};
    next += 2 * bounds_bytes;
    generate(set, ++seed);
    compute_bounds(bench, problem_, set.inputs, set.exact, set.bounds);
  }
  checksum_ = bench.checksum(memory_);
}

void Fixture::generate(const DataSet& set, uint64_t seed) {
  std::mt19937_64 seeds(seed);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Tensor& tensor = inputs_[i];
    if (tensor.elements() == 0) continue;
    if (tensor.role == "positions") {
      const auto values = positions_for(problem_.rope(), tensor.elements(), set.with_nan, seeds());
      bench_.stream().upload(set.inputs[i], values.data(), tensor.span_bytes());
      continue;
    }
    device::Fill fill = fill_for(problem_, tensor, i, set.exact);
    fill.data = set.inputs[i];
    fill.seed = seeds();
    bench_.fill(fill);
  }

  // At the start of the last image or matrix, where reading past the one before also meets it.
  const Tensor& input = inputs_.front();
  if (set.with_nan && input.elements() > 0) {
    const int64_t offset = (input.extents[0] - 1) * input.strides[0] * input.element_bytes;
    bench_.paint({band_of(set.inputs.front() + offset, input.element_bytes, kQuietNan)});
  }
}

}  // namespace hone::tuner
