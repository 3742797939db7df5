#include "gpu/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>

#include "gpu/errors.h"

namespace hone::gpu {
namespace {

constexpr int64_t kib = 1024;

int64_t nvidia_shared_bytes(int capability) {
  if (capability == 80 || capability == 87) return 163 * kib;
  if (capability >= 90 && capability < 120) return 227 * kib;
  if (capability >= 86) return 99 * kib;
  if (capability == 75) return 64 * kib;
  return capability >= 70 ? 96 * kib : 48 * kib;
}

void require_at_most(int64_t value, int64_t limit, std::string_view what) {
  if (value > limit) throw OverResources(fmt::format("{} {}: the limit is {}", value, what, limit));
}

}  // namespace

std::string_view processor_of(std::string_view architecture) {
  return architecture.substr(0, architecture.find(':'));
}

Limits limits_of(std::string_view architecture) {
  const std::string_view processor = processor_of(architecture);
  const std::string_view model = processor.substr(std::min<size_t>(3, processor.size()));
  int number = 0;
  if (model.size() >= 2 &&
      std::from_chars(model.data(), model.data() + model.size(), number).ec == std::errc{} &&
      std::all_of(model.begin(), model.end(), [](unsigned char c) { return std::isxdigit(c); })) {
    if (processor.starts_with("gfx")) {
      return {.wave_size = model.size() == 3 ? 64 : 32,
              .shared_bytes = (processor == "gfx950" ? 160 : 64) * kib,
              .block_z = 1024,
              .threads_fit_32_bits = true};
    }
    if (processor.starts_with("sm_")) {
      return {.shared_bytes = nvidia_shared_bytes(number),
              .cluster_blocks = number >= 90 ? 16U : 1U,
              .tensor_maps = number >= 90};
    }
  }
  throw std::invalid_argument(
      fmt::format("\"{}\" is not an architecture such as gfx942 or sm_90", architecture));
}

void check_shape(const LaunchShape& shape, const Limits& limits, int entry_threads) {
  for (size_t axis = 0; axis < 3; ++axis) {
    const int64_t blocks = shape.grid[axis];
    if (blocks == 0 || shape.block[axis] == 0) throw Error("the grid or the block is empty");
    require_at_most(blocks, axis == 0 ? INT32_MAX : UINT16_MAX, "blocks along an axis");
    require_at_most(shape.block[axis], axis == 2 ? limits.block_z : 1024, "threads along an axis");
    if (limits.threads_fit_32_bits) {
      require_at_most(blocks * shape.block[axis], UINT32_MAX, "threads along an axis of the grid");
    }
  }
  require_at_most(shape.block_threads(), std::min(entry_threads, 1024), "threads a block");
  require_at_most(shape.shared_bytes, limits.shared_bytes, "bytes of shared memory");
  require_at_most(shape.cluster_blocks, limits.cluster_blocks, "blocks a cluster");
}

}  // namespace hone::gpu
