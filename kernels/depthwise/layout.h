// The knobs of kernel.h, and the sizes that follow from them.
#pragma once

#include <algorithm>

#include "kernels/arithmetic.h"
#include "kernels/convolution.h"
#include "kernels/cost.h"

namespace hone::kernels::depthwise {

struct K {
  // A thread's outputs.
  int tile_c = 1, tile_h = 1, tile_w = 1;
  // A block's threads: along the channels, and over the image. With a halo the latter form a
  // rectangle `halo` wide; without, they follow each other through the batch.
  int block_c = 1, block_spots = 1, halo = 0;
  int staged_weights = 0;
  // Filter rows taken at once.
  int piece_h = 1;
  int release = kAfterWait;
};

// What follows from the knobs along one axis of the image.
struct Axis {
  Axis(int64_t out, int tile, int64_t piece, int64_t stride, int64_t dilation)
      : piece(piece),
        spots(ceil_div(out, tile)),
        shared((dilation == 1 || piece == 1) && (stride <= piece || tile == 1)),
        patch(shared ? reach(tile, stride, piece, 1) : tile * piece) {}

  int64_t piece, spots;
  bool shared;
  int64_t patch;
};

inline int64_t piece_width(int64_t filter_w) {
  int64_t width = std::min<int64_t>(filter_w, 32);
  while (filter_w % width != 0) --width;
  return width;
}

struct Kernel {
  Kernel(const Task& task, const ConvShape& s, const K& k)
      : task(task),
        s(s),
        k(k),
        down(s.out_h, k.tile_h, k.piece_h, s.stride_h, s.dilation_h),
        across(s.out_w, k.tile_w, piece_width(s.filter_w), s.stride_w, s.dilation_w) {
    if (s.channels_last) {
      in_vector = s.filters == s.channels ? k.tile_c : 1;
      halo_vector = widest_vector(task.in_vector, {block_channels(), s.channels});
      out_vector = k.tile_c;
      return;
    }
    const int64_t step = k.tile_w * s.stride_w;
    if (across.shared) {
      halo_vector = widest_vector(task.in_vector, {s.in_w, step * std::max(1, k.halo)});
    }
    if (across.piece == s.filter_w) in_vector = widest_vector(halo_vector, {step});
    lead = round_up(s.pad_left, k.halo > 0 ? halo_vector : in_vector) - s.pad_left;
    out_vector = widest_vector(task.out_vector, {s.out_w, k.tile_w});
  }

  [[nodiscard]] int threads() const { return k.block_c * k.block_spots; }
  [[nodiscard]] int block_channels() const { return k.block_c * k.tile_c; }
  [[nodiscard]] int block_h() const { return k.block_spots / k.halo; }
  [[nodiscard]] int64_t taps() const { return s.filter_h * s.filter_w; }
  [[nodiscard]] int64_t piece_taps() const { return down.piece * across.piece; }
  [[nodiscard]] int64_t pieces() const { return taps() / piece_taps(); }
  [[nodiscard]] int64_t spots() const { return s.batch * down.spots * across.spots; }
  [[nodiscard]] int64_t channel_blocks() const { return ceil_div(s.filters, block_channels()); }
  [[nodiscard]] int64_t spot_blocks() const {
    if (k.halo == 0) return ceil_div(spots(), k.block_spots);
    return s.batch * ceil_div(down.spots, block_h()) * ceil_div(across.spots, k.halo);
  }

  // The columns that `threads` neighbours read, from their aligned start.
  [[nodiscard]] int64_t columns(int64_t threads) const {
    const int64_t own = lead + reach(k.tile_w, s.stride_w, s.filter_w, s.dilation_w);
    return (threads - 1) * k.tile_w * s.stride_w + round_up(own, s.channels_last ? 1 : in_vector);
  }
  [[nodiscard]] int64_t rows(int64_t threads) const {
    return reach(threads * k.tile_h, s.stride_h, s.filter_h, s.dilation_h);
  }
  [[nodiscard]] int64_t halo_h() const { return k.halo > 0 ? rows(block_h()) : 0; }
  [[nodiscard]] int64_t halo_w() const {
    return k.halo > 0 ? round_up(columns(k.halo), s.channels_last ? 1 : halo_vector) : 0;
  }
  [[nodiscard]] double halo_elements() const {
    return static_cast<double>(halo_h()) * static_cast<double>(halo_w()) * block_channels();
  }

  [[nodiscard]] int weight_vector() const {
    if (k.staged_weights == 0) {
      return piece_taps() == taps() ? widest_vector(task.in_vector, {k.tile_c * taps()}) : 1;
    }
    const int64_t size = block_channels() * taps();
    int vector = widest_vector(task.in_vector, {size, s.filters * taps()});
    while (vector > 1 && size / vector < threads()) vector /= 2;
    return vector;
  }
  [[nodiscard]] int weight_pitch() const { return block_channels() + std::min(k.tile_c, 4); }
  [[nodiscard]] int64_t weight_bytes() const {
    return k.staged_weights * round_up(4 * taps() * weight_pitch(), 16);
  }
  [[nodiscard]] int64_t shared_bytes() const {
    return weight_bytes() + static_cast<int64_t>(std::min(1e9, halo_elements())) * task.in_bytes;
  }

  const Task& task;
  const ConvShape& s;
  const K& k;
  Axis down, across;
  int in_vector = 1, halo_vector = 1, out_vector = 1;
  int64_t lead = 0;
};

Work work_of(const Kernel& kernel);

}  // namespace hone::kernels::depthwise
