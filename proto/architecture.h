// What an architecture accepts of a launch. Plans are made within these limits, and checked against
// them.
#pragma once

#include <cstdint>
#include <string_view>

namespace hone {

struct Architecture {
  // The compute capability of an NVIDIA architecture, such as 90; 0 for AMD.
  int sm = 0;
  int wave_size = 32;
  int shared_bytes_a_block = 0;
  int max_cluster = 1;
  int max_block_z = 64;
  // Along one axis of a grid.
  int64_t max_threads = INT64_MAX;
  bool tensor_maps = false;
};

// Throws std::invalid_argument for a name that is neither gfx* nor sm_*.
Architecture architecture_named(std::string_view name);

// "gfx942" of "gfx942:sramecc+:xnack-".
std::string_view processor_of(std::string_view architecture);

}  // namespace hone
