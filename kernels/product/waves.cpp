#include "kernels/product/waves.h"

#include <fmt/format.h>

#include "kernels/arithmetic.h"

namespace hone::kernels {
namespace {

TileShape tile_shape(const Task& task, const Product& product, const ProductKnobs& knobs,
                     bool may_shorten) {
  const auto too_long = [&](const TileShape& shape) {
    return may_shorten && shape.k_lanes * shape.k_vector >= 2 * product.k;
  };
  if (knobs.k_lanes == 0) {
    TileShape shape = matrix_tile(task).value();
    if (shape.instructions % 2 == 0 && too_long(shape)) {
      shape.k_vector /= 2;
      shape.instructions /= 2;
    }
    return shape;
  }
  TileShape shape{.type = "FmaTile",
                  .left_lanes = knobs.left_lanes,
                  .left_slots = 1,
                  .right_lanes = task.target.wave_size / knobs.left_lanes / knobs.k_lanes,
                  .k_lanes = knobs.k_lanes,
                  .k_vector = 16 / task.in_bytes,
                  .bank_step = 1,
                  .rate = 128};
  while (shape.k_vector > 2 && too_long(shape)) shape.k_vector /= 2;
  shape.instructions = shape.k_vector;
  return shape;
}

BlockShape block_shape(const Task& task, const ProductKnobs& knobs, const TileShape& shape) {
  return {knobs.left_waves * knobs.left_tiles * shape.left_slots * shape.left_lanes,
          knobs.right_waves * knobs.right_tiles * shape.right_lanes,
          knobs.left_waves * knobs.right_waves * knobs.slices * task.target.wave_size};
}

}  // namespace

std::optional<TileShape> matrix_tile(const Task& task) {
  const Target& target = task.target;
  if (task.in_bytes == 2) return target.tile_16_bit;
  return task.problem.allow_tf32() && target.tile_tf32 ? target.tile_tf32 : target.tile_f32;
}

Waves::Waves(const Task& task, const Product& product, const ProductKnobs& knobs, bool may_shorten)
    : knobs(knobs),
      shape(tile_shape(task, product, knobs, may_shorten)),
      tiling(task, product, knobs, block_shape(task, knobs, shape)),
      left{tiling.left, shape.left_lanes, knobs.left_tiles * shape.left_slots,
           tiling.block.left_tile},
      right{tiling.right, shape.right_lanes, knobs.right_tiles, tiling.block.right_tile} {}

int64_t Waves::rounds() const {
  return std::max<int64_t>(1, ceil_div(tiling.product.k, int64_t{k_round()} * tiling.parts()));
}

int Waves::sum_registers() const {
  return left.slots * left.lanes * right.slots * right.lanes *
         (knobs.k_lanes > 0 ? knobs.k_lanes : shape.sum_words) / tiling.task.target.wave_size;
}

bool Waves::tiles_fit() const {
  const auto fits = [&](const WaveSide& side, int smallest) {
    const int64_t covered = round_up(side.operand.rows, side.tile);
    return side.tile <= smallest || 2 * covered <= 3 * round_up(side.operand.rows, smallest);
  };
  const bool matrix = knobs.k_lanes == 0;
  return fits(left, matrix ? shape.left_lanes * shape.left_slots : 1) &&
         fits(right, matrix ? shape.right_lanes : 1);
}

bool Waves::k_fits() const {
  const int64_t k = std::max<int64_t>(1, tiling.product.k);
  return (tiling.parts() - 1) * rounds() * k_round() < k &&
         (knobs.slices - 1) * knobs.depth * k_step() < k && (knobs.depth - 1) * k_step() < k;
}

Work Waves::work_without_feed() const {
  const Task& task = tiling.task;
  const auto steps = static_cast<double>(rounds() * knobs.depth);
  const double k_a_block = steps * knobs.slices * k_step();
  const auto rows = [](const WaveSide& side) {
    return static_cast<double>(std::min<int64_t>(side.tile, side.operand.rows));
  };
  Work work{.blocks = tiling.blocks(), .threads = threads(), .registers = 24 + sum_registers()};
  work.instructions = 30 + steps * knobs.left_tiles * knobs.right_tiles * shape.instructions;
  if (knobs.k_lanes > 0) {
    if (task.in_bytes == 2) {
      work.instructions += steps * (left.slots + right.slots) * shape.k_vector;
    }
    work.instructions += 4 * sum_registers() * std::log2(knobs.k_lanes);
  }
  work.matrix_cycles = k_a_block * left.tile * right.tile / shape.rate;
  if (shape.sum_words == 2) {
    // Widening runs at an eighth of the unit's rate, beside it.
    const double widened = left.tile * knobs.right_waves + right.tile * knobs.left_waves;
    work.matrix_cycles = std::hypot(work.matrix_cycles, k_a_block * widened / 16);
    work.registers += 4 * (left.slots + right.slots);
  }
  // A block with few waves leaves some of the unit's four parts idle.
  if (work.blocks <= task.target.compute_units) {
    const int waves = threads() / task.target.wave_size;
    work.matrix_cycles *= static_cast<double>(round_up(waves, 4)) / waves;
  }
  work.rounds = static_cast<double>(rounds());
  work.l2_bytes = (rows(left) + rows(right)) * task.in_bytes *
                  std::min(k_a_block, static_cast<double>(tiling.product.k));
  tiling.add_finish(work);
  return work;
}

Constants Waves::side_constants(const WaveSide& side, int interleave, bool read_along_k) const {
  return tiling.side_constants(side.operand)
      .set("lanes", side.lanes)
      .set("slots", side.slots)
      .set("interleave", interleave)
      .set("read_along_k", read_along_k);
}

v1::Plan Waves::finish(PlanWriter& writer, const std::string& name, int64_t shared_bytes) const {
  writer.include(fmt::format("kernels/{}/kernel.h", name));
  if (knobs.k_lanes == 0) writer.include("kernels/device/arch/matrix_tiles.h");
  writer.constants()
      .set("k_lanes", shape.k_lanes)
      .set("k_vector", shape.k_vector)
      .set("left_waves", knobs.left_waves)
      .set("right_waves", knobs.right_waves)
      .set("rounds", rounds())
      .set("ragged_k", rounds() * k_round() * tiling.parts() != tiling.product.k);
  return tiling.finish(writer,
                       {.name = "hone_" + name,
                        .function = fmt::format("{}<Cfg, {}<Cfg>>", name, shape.type),
                        .inputs = {pointer_to(left.operand.role), pointer_to(right.operand.role)},
                        .blocks = tiling.blocks(),
                        .threads = threads(),
                        .shared_bytes = std::max(shared_bytes, tiling.sums_bytes())});
}

}  // namespace hone::kernels
