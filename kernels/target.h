// What each architecture can do. Search spaces ask this table, never for a vendor's name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hone/v1/device.pb.h"
#include "proto/architecture.h"

namespace hone::kernels {

// How a tile of kernels/device/wave_tile.h spreads over a wave's lanes.
struct TileShape {
  const char* type;
  int left_lanes, left_slots, right_lanes, k_lanes;
  // Values of k that a lane takes a step.
  int k_vector;
  // Shared-memory rows are free of bank conflicts at an odd multiple of this many 16 bytes.
  int bank_step;
  // Multiply-adds a cycle in one compute unit.
  int rate;
  // Issued for one step of one tile.
  int instructions;
  // Registers that one sum takes.
  int sum_words = 1;
};

struct Target : Architecture {
  // Throws std::invalid_argument for an architecture that Hone has no kernels for.
  explicit Target(const v1::Device& device);

  // The implementations of kernels/device/arch/interface.h and of hopper_interface.h.
  std::string header, hopper_header;

  int compute_units;
  int shared_bytes_a_unit = shared_bytes_a_block;
  int registers_a_unit = 64 << 10;
  // How many more its compiler takes than the families estimate.
  double register_excess = 1;
  int threads_a_unit = 2048;
  // Along x, a grid may have this many blocks.
  int64_t max_blocks = INT32_MAX;

  // Matrix instructions, by the inputs they take.
  std::optional<TileShape> tile_16_bit, tile_f32, tile_tf32;
  bool async_copy = false;
  bool dependent_launch = false;
  bool wgmma = false;
};

// Clusters cannot straddle the groups that compute units come in, which leaves some units out.
int usable_units(const Target& target, int cluster);

// Blocks of this size that run at once on a compute unit; 0 if one does not fit.
int resident_blocks(const Target& target, int threads, int registers, int64_t shared_bytes);

// The most that a thread may use if so many blocks are to be resident.
int register_limit(const Target& target, int threads, int resident = 1);

}  // namespace hone::kernels
