// The planner's side of kernels/device/wave_tile.h, shared by gemm_direct and gemm_staged.
#pragma once

#include <array>

#include "kernels/arithmetic.h"
#include "kernels/product/tiling.h"

namespace hone::kernels {

inline constexpr auto kWaveKnobs =
    std::to_array<Knob<ProductKnobs>>({{"swap", &ProductKnobs::swap},
                                       {"k_lanes", &ProductKnobs::k_lanes},
                                       {"left_lanes", &ProductKnobs::left_lanes},
                                       {"left_tiles", &ProductKnobs::left_tiles},
                                       {"right_tiles", &ProductKnobs::right_tiles},
                                       {"left_waves", &ProductKnobs::left_waves},
                                       {"right_waves", &ProductKnobs::right_waves},
                                       {"slices", &ProductKnobs::slices},
                                       {"cluster", &ProductKnobs::cluster},
                                       {"splits", &ProductKnobs::splits},
                                       {"join", &ProductKnobs::join},
                                       {"depth", &ProductKnobs::depth},
                                       {"release", &ProductKnobs::release}});

// One side of a wave's part.
struct WaveSide {
  const Operand& operand;
  int lanes, slots;
  // Rows of the whole block.
  int tile;
};

// Absent where the target has no matrix instruction for the task's type.
std::optional<TileShape> matrix_tile(const Task& task);

class Waves {
 public:
  // A product shallower than a step takes a shorter one if `may_shorten`.
  Waves(const Task& task, const Product& product, const ProductKnobs& knobs, bool may_shorten);

  const ProductKnobs& knobs;
  TileShape shape;
  Tiling tiling;
  WaveSide left, right;

  [[nodiscard]] int threads() const { return tiling.block.workers; }
  [[nodiscard]] int k_step() const { return shape.k_lanes * shape.k_vector; }
  [[nodiscard]] int k_round() const { return knobs.slices * knobs.depth * k_step(); }
  // Of a block, and of the whole of k.
  [[nodiscard]] int64_t rounds() const;
  [[nodiscard]] int64_t rounds_to_split() const { return ceil_div(tiling.product.k, k_round()); }
  [[nodiscard]] int sum_registers() const;
  // Swapping the sides matters only where it gives a tile that is not to be had otherwise.
  [[nodiscard]] std::vector<int> swaps() const {
    return shape.left_slots > 1 && knobs.right_tiles % 2 == 1 ? std::vector{0, 1} : std::vector{0};
  }
  // No tile is mostly overhang, and no block or wave is without a share of k.
  [[nodiscard]] bool tiles_fit() const;
  [[nodiscard]] bool k_fits() const;

  [[nodiscard]] Work work_without_feed() const;

  [[nodiscard]] Constants side_constants(const WaveSide& side, int interleave,
                                         bool read_along_k) const;
  // `name` is the family's, its folder's and its kernel's.
  v1::Plan finish(PlanWriter& writer, const std::string& name, int64_t shared_bytes) const;
};

}  // namespace hone::kernels
