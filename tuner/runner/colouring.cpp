#include "tuner/runner/colouring.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace hone::tuner {

// Largest first, each at the lowest offset that is free throughout its life.
Colouring colour(const std::vector<LiveBuffer>& buffers) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return buffers[a].bytes > buffers[b].bytes; });

  Colouring result{std::vector<int64_t>(buffers.size())};
  std::multimap<int64_t, LiveBuffer> placed;
  for (const size_t index : order) {
    const LiveBuffer& buffer = buffers[index];
    int64_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (other.last < buffer.first || buffer.last < other.first) continue;
      if (offset + buffer.bytes <= start) break;
      offset = std::max(offset, start + aligned_size(other.bytes));
    }
    placed.emplace(offset, buffer);
    result.offsets[index] = offset;
    result.bytes = std::max(result.bytes, offset + aligned_size(buffer.bytes));
  }
  return result;
}

}  // namespace hone::tuner
