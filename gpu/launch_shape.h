#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "proto/architecture.h"

namespace hone::gpu {

struct LaunchShape {
  std::array<unsigned, 3> grid{1, 1, 1}, block{1, 1, 1};
  unsigned shared_bytes = 0;
  // 1 for no cluster.
  unsigned cluster_blocks = 1;
  std::vector<int> argument_bytes;

  [[nodiscard]] int64_t block_threads() const { return int64_t{block[0]} * block[1] * block[2]; }
};

// Throws OverResources. `entry_threads` is the kernel's own limit, from its launch bounds.
void check_shape(const LaunchShape& shape, const Architecture& limits, int entry_threads);

}  // namespace hone::gpu
