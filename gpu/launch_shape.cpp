#include "gpu/launch_shape.h"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/errors.h"

namespace hone::gpu {
namespace {

void require_at_most(int64_t value, int64_t limit, std::string_view what) {
  if (value > limit) throw OverResources(fmt::format("{} {}: the limit is {}", value, what, limit));
}

}  // namespace

void check_shape(const LaunchShape& shape, const Architecture& limits, int entry_threads) {
  for (size_t axis = 0; axis < 3; ++axis) {
    const int64_t blocks = shape.grid[axis];
    if (blocks == 0 || shape.block[axis] == 0) throw Error("the grid or the block is empty");
    require_at_most(blocks, axis == 0 ? INT32_MAX : UINT16_MAX, "blocks along an axis");
    require_at_most(shape.block[axis], axis == 2 ? limits.max_block_z : 1024,
                    "threads along an axis");
    require_at_most(blocks * shape.block[axis], limits.max_threads,
                    "threads along an axis of the grid");
  }
  require_at_most(shape.block_threads(), std::min(entry_threads, 1024), "threads a block");
  require_at_most(shape.shared_bytes, limits.shared_bytes_a_block, "bytes of shared memory");
  require_at_most(shape.cluster_blocks, limits.max_cluster, "blocks a cluster");
}

}  // namespace hone::gpu
