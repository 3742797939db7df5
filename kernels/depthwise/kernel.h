// Depthwise convolution. A thread computes tile_h x tile_w outputs of tile_c channels (one in NCHW)
// from a patch of input that it holds in registers. The patch comes from global memory, or with
// Cfg::halo from the block's copy in shared memory. Large filters are taken a piece at a time.
#pragma once

#include "kernels/depthwise/kernel_input.h"
#include "kernels/depthwise/kernel_weights.h"
#include "kernels/device/epilogue.h"

namespace hone::device {

template <class Cfg, class Weights>
HONE_FN void depthwise(const typename Cfg::In* input_data, const typename Cfg::In* weight_data,
                       const Destination<Cfg>& to) {
  constexpr int pieces_across = Cfg::filter_w / Cfg::piece_w;
  constexpr int pieces = Cfg::filter_h / Cfg::piece_h * pieces_across;
  constexpr int runs = Cfg::tile_w * Cfg::tile_c / Cfg::out_vector;

  release_successor_if<Cfg>(Release::early);
  if (spare_block<typename Cfg::Grid>()) return;
  const DepthwisePlace<Cfg> place;
  // Calls visit(row, run, offset, valid) for each vector of the thread's outputs.
  const auto each_run = [&](auto visit) {
    const auto offset = [](int image, int c, int y, int x) {
      return offset_in<typename Cfg::Index, Cfg::channels_last, Cfg::filters, Cfg::out_h,
                       Cfg::out_w>(image, c, y, x);
    };
    const auto corner = offset(place.image, place.channel, place.y, place.x);
    HONE_UNROLL for (int y = 0; y < Cfg::tile_h; ++y) {
      HONE_UNROLL for (int run = 0; run < runs; ++run) {
        const int x = run * Cfg::out_vector / Cfg::tile_c;
        visit(y, run, corner + offset(0, 0, y, x),
              place.valid & (!Cfg::ragged_h || place.y + y < Cfg::out_h) &
                  (!Cfg::ragged_w || place.x + x < Cfg::out_w));
      }
    }
  };

  Weights weights(weight_data, place);
  Biases<Cfg, Cfg::tile_c> biases;
  read_weights_and_wait<Cfg>([&] {
    weights.request();
    biases.fetch(to, place.channel, place.valid);
  });
  DepthwiseInput<Cfg> input(input_data, place);
  if constexpr (Cfg::halo) {
    input.copy_halo();
  } else {
    input.read(0, 0);
  }
  Residuals<Cfg, Cfg::out_vector> residuals[Cfg::tile_h][runs];
  each_run(
      [&](int y, int run, auto offset, bool valid) { residuals[y][run].fetch(to, offset, valid); });
  weights.land();
  if (Cfg::halo) wait_for_copies<0>();
  if (Cfg::halo || Cfg::staged_weights) __syncthreads();
  if (Cfg::halo) input.read(0, 0);

  float sums[Cfg::tile_h][Cfg::tile_w * Cfg::tile_c] = {};
  HONE_NO_UNROLL for (u32 next = 1;; ++next) {
    HONE_UNROLL for (int tap = 0; tap < Cfg::piece_h * Cfg::piece_w; ++tap) {
      const int tap_y = tap / Cfg::piece_w;
      const int tap_x = tap % Cfg::piece_w;
      float weight[Cfg::tile_c];
      weights.read(tap_y, tap_x, weight);
      HONE_UNROLL for (int y = 0; y < Cfg::tile_h; ++y) {
        HONE_UNROLL for (int i = 0; i < Cfg::tile_w * Cfg::tile_c; ++i) {
          const int c = i % Cfg::tile_c;
          sums[y][i] = fmaf(input.at(y, i / Cfg::tile_c, tap_y, tap_x, c), weight[c], sums[y][i]);
        }
      }
    }
    if (next == pieces) break;
    const int tap_y = int(next / pieces_across) * Cfg::piece_h;
    const int tap_x = int(next % pieces_across) * Cfg::piece_w;
    weights.seek(tap_y, tap_x);
    input.read(tap_y, tap_x);
  }

  release_successor_if<Cfg>(Release::late);
  each_run([&](int y, int run, auto offset, bool valid) {
    const auto values = apply_epilogue(&sums[y][run * Cfg::out_vector], biases, residuals[y][run]);
    if (valid) store(to.output + offset, values);
  });
}

}  // namespace hone::device
