#include "tuner/runner/mismatch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hone::tuner {
namespace {

std::string element_name(const Tensor& tensor, int64_t offset) {
  std::vector<size_t> order(tensor.extents.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](size_t a, size_t b) { return tensor.strides[a] > tensor.strides[b]; });
  std::vector<int64_t> index(order.size());
  for (const size_t d : order) {
    if (tensor.extents[d] == 1) continue;
    index[d] = offset / tensor.strides[d];
    offset %= tensor.strides[d];
  }
  return fmt::format("output[{}]", fmt::join(index, ","));
}

}  // namespace

device::Compare comparison(const Fixture& fixture, const DataSet& set, const std::byte* output) {
  return {output, set.bounds, fixture.output().span_bytes() / fixture.output().element_bytes};
}

std::string describe_mismatch(const Workbench& bench, const Tensor& output,
                              const device::Compare& compare, const device::Findings& findings) {
  const auto first = static_cast<int64_t>(~findings.first_inverted);
  const device::Type type = compare.bounds.type;
  const auto bits_at_first = [&](const void* data) {
    device::u32 bits = 0;
    bench.stream().download(&bits, static_cast<const char*>(data) + first * output.element_bytes,
                            output.element_bytes);
    return bits;
  };
  const device::u32 got = bits_at_first(compare.got);
  const device::u32 low = bits_at_first(compare.bounds.low);
  const device::u32 high = bits_at_first(compare.bounds.high);

  const device::u32 poison = device::poison_bits(type);
  std::string want =
      low == poison ? "untouched padding" : fmt::to_string(device::decode(low, type));
  if (high != low) want += fmt::format(" to {}", device::decode(high, type));
  return fmt::format(
      "{} of {} elements differ{}; first {}: got {}, want {}; last {}", findings.wrong,
      output.elements(),
      findings.unwritten ? fmt::format(" ({} never written)", findings.unwritten) : "",
      element_name(output, first),
      got == poison ? "nothing" : fmt::to_string(device::decode(got, type)), want,
      element_name(output, static_cast<int64_t>(findings.last)));
}

}  // namespace hone::tuner
