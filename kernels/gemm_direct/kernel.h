// A product fed straight from global memory to registers. Nothing is shared between waves until the
// end, so a small problem makes one trip to memory, and a skinny one streams its weights.
#pragma once

#include "kernels/device/operand.h"
#include "kernels/device/reduction.h"
#include "kernels/device/wave_tile.h"

namespace hone::device {

// One lane's rows of one side, with Cfg::depth steps of them in flight.
template <class Cfg, class Side>
struct DirectFeed {
  Row<Cfg, Side> rows[Side::slots];
  Step<Cfg, Side> steps[Cfg::depth];

  static constexpr int k_step = Cfg::k_lanes * Cfg::k_vector;

  // `k` is the lane's first of the round.
  HONE_FN void read(int step, int k) {
    steps[step].read(
        [&](int s) { return rows[s].template load_along_k<Cfg::k_vector>(k, step * k_step); },
        [&](int s, int i) { return rows[s].at(k, step * k_step + i); });
  }
};

template <class Cfg, class Tile>
HONE_FN void gemm_direct(const typename Cfg::In* left_data, const typename Cfg::In* right_data,
                         const Destination<Cfg>& to) {
  using Left = typename Cfg::Left;
  using Right = typename Cfg::Right;
  using Wave = WaveTile<Cfg, Tile>;
  constexpr int k_round = Cfg::slices * Cfg::depth * Wave::k_step;

  release_successor_if<Cfg>(Release::early);
  if (spare_block<typename Cfg::Grid>()) return;
  Reduction<Cfg> reduction(to);
  const auto& tile = reduction.tile();
  Wave wave;
  DirectFeed<Cfg, Left> left;
  DirectFeed<Cfg, Right> right;
  HONE_UNROLL for (int s = 0; s < Left::slots; ++s) {
    left.rows[s] = {left_data, tile.batch, tile.left + wave.left_row(s)};
  }
  HONE_UNROLL for (int s = 0; s < Right::slots; ++s) {
    right.rows[s] = {right_data, tile.batch, tile.right + wave.right_row(s)};
  }
  int k = reduction.part() * Cfg::rounds * k_round + wave.slice() * Cfg::depth * Wave::k_step +
          wave.first_k();

  const auto read_first_round = [&](bool weights) {
    HONE_UNROLL for (int d = 0; d < Cfg::depth; ++d) {
      if (Left::weights == weights) left.read(d, k);
      if (Right::weights == weights) right.read(d, k);
    }
  };
  read_weights_and_wait<Cfg>([&] {
    read_first_round(true);
    reduction.fetch_biases();
  });
  read_first_round(false);
  reduction.fetch_residuals();

  HONE_NO_UNROLL for (int round = 1; round < Cfg::rounds; ++round) {
    k += k_round;
    HONE_UNROLL for (int d = 0; d < Cfg::depth; ++d) {
      wave.multiply(left.steps[d], right.steps[d]);
      left.read(d, k);
      right.read(d, k);
    }
  }
  HONE_UNROLL for (int d = 0; d < Cfg::depth; ++d) wave.multiply(left.steps[d], right.steps[d]);
  reduction.finish(wave);
}

}  // namespace hone::device
