// The shape of a launch, and the shapes that an architecture accepts.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace hone::gpu {

struct LaunchShape {
  std::array<unsigned, 3> grid{1, 1, 1}, block{1, 1, 1};
  unsigned shared_bytes = 0;
  // 1 for no cluster.
  unsigned cluster_blocks = 1;
  std::vector<int> argument_bytes;

  [[nodiscard]] int64_t block_threads() const { return int64_t{block[0]} * block[1] * block[2]; }
};

struct Limits {
  int wave_size = 32;
  int64_t shared_bytes = 0;
  unsigned cluster_blocks = 1;
  unsigned block_z = 64;
  // HIP counts an axis's threads in 32 bits.
  bool threads_fit_32_bits = false;
  bool tensor_maps = false;
};

// Throws std::invalid_argument for a name that is neither gfx* nor sm_*.
Limits limits_of(std::string_view architecture);

// Throws OverResources. `entry_threads` is the kernel's own limit, from its launch bounds.
void check_shape(const LaunchShape& shape, const Limits& limits, int entry_threads);

// "gfx942" of "gfx942:sramecc+:xnack-".
std::string_view processor_of(std::string_view architecture);

}  // namespace hone::gpu
