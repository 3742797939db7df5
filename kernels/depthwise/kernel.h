// Depthwise convolution. A thread computes tile_h x tile_w outputs of tile_c channels (one in NCHW)
// from a patch of input that it holds in registers. The patch comes from global memory, or with
// Cfg::halo from the block's copy in shared memory. Large filters are taken a piece at a time.
#pragma once

#include "kernels/device/epilogue.h"
#include "kernels/device/grid.h"

namespace hone::device {

// Which outputs a thread has.
template <class Cfg>
struct DepthwisePlace {
  int image, channel, y, x;
  // The same within the block's part, for shared memory.
  int local_channel, local_y = 0, local_x = 0;
  bool valid;

  HONE_FN DepthwisePlace() {
    using Unsigned = typename Cfg::Grid::Unsigned;
    constexpr u32 spots = Cfg::block_spots;
    u32 spot = threadIdx.x;
    Unsigned block = block_index<typename Cfg::Grid>();
    local_channel =
        (Cfg::channels_last ? peel(spot, Cfg::block_c) : int(spot / spots)) * Cfg::tile_c;
    spot %= spots;
    const int channel_block =
        Cfg::channels_last ? peel(block, Cfg::channel_blocks) : int(block / Cfg::spot_blocks);
    if (!Cfg::channels_last) block %= Cfg::spot_blocks;
    channel = channel_block * Cfg::block_c * Cfg::tile_c + local_channel;
    u32 rest = u32(block);
    if constexpr (Cfg::halo) {
      constexpr int block_h = spots / Cfg::block_w;
      local_x = int(spot % Cfg::block_w) * Cfg::tile_w;
      local_y = int(spot / Cfg::block_w) * Cfg::tile_h;
      x = peel(rest, ceil_div(Cfg::out_w, Cfg::block_w * Cfg::tile_w)) * Cfg::block_w * Cfg::tile_w;
      y = peel(rest, ceil_div(Cfg::out_h, block_h * Cfg::tile_h)) * block_h * Cfg::tile_h;
      x += local_x;
      y += local_y;
    } else {
      rest = rest * spots + spot;
      x = peel(rest, ceil_div(Cfg::out_w, Cfg::tile_w)) * Cfg::tile_w;
      y = peel(rest, ceil_div(Cfg::out_h, Cfg::tile_h)) * Cfg::tile_h;
    }
    image = Cfg::batch == 1 ? 0 : int(rest);
    valid = (!Cfg::spare_spots || rest < Cfg::batch) &
            (Cfg::filters % (Cfg::block_c * Cfg::tile_c) == 0 || channel < Cfg::filters);
  }
};

// Offsets in a tensor of either layout.
template <class Index, bool ChannelsLast, int C, int H, int W>
HONE_FN Index offset_in(int image, int c, int y, int x) {
  return ChannelsLast ? ((Index(image) * H + y) * W + x) * C + c
                      : ((Index(image) * C + c) * H + y) * W + x;
}

// One axis of a patch. Outputs share their inputs unless dilation or stride leaves gaps.
template <int Outputs, int Taps, int Stride, int Dilation, bool Shared>
struct PatchAxis {
  static constexpr int size = Shared ? (Outputs - 1) * Stride + Taps : Outputs * Taps;
  static HONE_FN int index(int output, int tap) { return output * (Shared ? Stride : Taps) + tap; }
  static HONE_FN int position(int i) {
    return Shared ? i : i / Taps * Stride + i % Taps * Dilation;
  }
};

template <class Cfg>
class DepthwiseInput {
  using T = typename Cfg::In;
  using Down = PatchAxis<Cfg::tile_h, Cfg::piece_h, Cfg::stride_h, Cfg::dilation_h, Cfg::shared_h>;
  using Across =
      PatchAxis<Cfg::tile_w, Cfg::piece_w, Cfg::stride_w, Cfg::dilation_w, Cfg::shared_w>;
  // In NCHW a row starts Cfg::lead elements early, which aligns its vectors.
  static constexpr int row_size =
      ceil_div((Cfg::lead + Across::size) * Cfg::tile_c, Cfg::in_vector) * Cfg::in_vector;

 public:
  HONE_FN DepthwiseInput(const T* input, const DepthwisePlace<Cfg>& place)
      : input_(input), place_(place) {}

  HONE_FN void copy_halo() const {
    constexpr int size = Cfg::block_c * Cfg::tile_c * Cfg::halo_h * Cfg::halo_w;
    constexpr int run = Cfg::halo_vector;
    const int channel = place_.channel - place_.local_channel;
    const int top = first_y(place_.y - place_.local_y);
    const int left = first_x(place_.x - place_.local_x);
    _Pragma("unroll 8") for (u32 i = threadIdx.x * run; i < size; i += Cfg::threads * run) {
      u32 rest = i;
      int c = Cfg::channels_last ? peel(rest, Cfg::block_c * Cfg::tile_c) : 0;
      const int x = left + peel(rest, Cfg::halo_w);
      const int y = top + peel(rest, Cfg::halo_h);
      c = channel + (Cfg::channels_last ? c : int(rest));
      const Address<T> from{
          input_ + offset(place_.image, c, y, x),
          bool(within(y, Cfg::in_h) & within(x, Cfg::in_w) & (c < Cfg::channels))};
      if constexpr (Cfg::async_copy && run * bytes_of<T> >= 4) {
        copy_async<run * bytes_of<T>>(halo() + i, from.pointer, from.valid);
      } else {
        store(halo() + i, load<run>(from));
      }
    }
    commit_copies();
  }

  // Reads the patch under the piece of the filter that starts at this tap.
  HONE_FN void read(int tap_y, int tap_x) {
    const int dy = tap_y * Cfg::dilation_h;
    const int dx = tap_x * Cfg::dilation_w;
    HONE_UNROLL for (int row = 0; row < Down::size; ++row) {
      rows_[row] = gather<T, row_size, Cfg::in_vector>([&](int i) {
        return locate(dy, dx, i % Cfg::tile_c, Down::position(row),
                      Across::position(i / Cfg::tile_c));
      });
    }
  }

  HONE_FN float at(int y, int x, int tap_y, int tap_x, int c) const {
    return rows_[Down::index(y, tap_y)][(Cfg::lead + Across::index(x, tap_x)) * Cfg::tile_c + c];
  }

 private:
  static HONE_FN T* halo() { return reinterpret_cast<T*>(shared_memory() + Cfg::halo_offset); }
  static HONE_FN int first_y(int y) { return y * Cfg::stride_h - Cfg::pad_top; }
  static HONE_FN int first_x(int x) { return x * Cfg::stride_w - Cfg::pad_left - Cfg::lead; }
  static HONE_FN typename Cfg::Index offset(int image, int c, int y, int x) {
    return offset_in<typename Cfg::Index, Cfg::channels_last, Cfg::channels, Cfg::in_h, Cfg::in_w>(
        image, c, y, x);
  }

  // c, y and x are known when compiling: added last, they become the loads' immediate offsets.
  HONE_FN auto locate(int dy, int dx, int c, int y, int x) const {
    if constexpr (Cfg::halo) {
      const auto in_halo = [](int channel, int row, int column) {
        return offset_in<int, Cfg::channels_last, Cfg::block_c * Cfg::tile_c, Cfg::halo_h,
                         Cfg::halo_w>(0, channel, row, column);
      };
      const T* corner = halo() + in_halo(place_.local_channel, place_.local_y * Cfg::stride_h + dy,
                                         place_.local_x * Cfg::stride_w + dx);
      return corner + in_halo(c, y, x);
    } else {
      constexpr u32 multiplier = Cfg::filters / Cfg::channels;
      const int top = first_y(place_.y) + dy;
      const int left = first_x(place_.x) + dx;
      const int channel = multiplier == 1 ? place_.channel : int((place_.channel + c) / multiplier);
      const T* corner = input_ + offset(place_.image, channel, top, left);
      return Address<T>{corner + offset(0, multiplier == 1 ? c : 0, y, x),
                        bool(place_.valid & (!Cfg::guard_h || within(top + y, Cfg::in_h)) &
                             (!Cfg::guard_w || within(left + x, Cfg::in_w)))};
    }
  }

  const T* input_;
  const DepthwisePlace<Cfg>& place_;
  Vec<T, row_size> rows_[Down::size];
};

// Weights that each thread reads for itself.
template <class Cfg>
class OwnWeights {
  using T = typename Cfg::In;
  static constexpr int taps = Cfg::piece_h * Cfg::piece_w;

 public:
  HONE_FN OwnWeights(const T* weight, const DepthwisePlace<Cfg>& place)
      : first_(weight + typename Cfg::Index(place.channel) * Cfg::filter_h * Cfg::filter_w),
        valid_(place.valid) {}

  HONE_FN void request() { seek(0, 0); }
  HONE_FN void land() const {}

  HONE_FN void seek(int tap_y, int tap_x) {
    const T* corner = first_ + tap_y * Cfg::filter_w + tap_x;
    piece_ = gather<T, Cfg::tile_c * taps, Cfg::weight_vector>([&](int i) {
      const int row = i / taps * Cfg::filter_h + i % taps / Cfg::piece_w;
      return Address<T>{corner + row * Cfg::filter_w + i % Cfg::piece_w, valid_};
    });
  }

  HONE_FN void read(int y, int x, float (&weights)[Cfg::tile_c]) const {
    HONE_UNROLL for (int c = 0; c < Cfg::tile_c; ++c) {
      weights[c] = piece_[c * taps + y * Cfg::piece_w + x];
    }
  }

 private:
  const T* first_;
  bool valid_;
  Vec<T, Cfg::tile_c * taps> piece_;
};

// Weights that the block reads once, in order, and keeps in shared memory as f32, tap by tap.
template <class Cfg>
class StagedWeights {
  using T = typename Cfg::In;
  using Index = typename Cfg::Index;
  static constexpr int taps = Cfg::filter_h * Cfg::filter_w;
  static constexpr int run = Cfg::weight_vector;
  static constexpr int size = Cfg::block_c * Cfg::tile_c * taps;
  static constexpr int a_thread = ceil_div(size, Cfg::threads* run);

 public:
  HONE_FN StagedWeights(const T* weight, const DepthwisePlace<Cfg>& place)
      : weight_(weight),
        first_(Index(place.channel - place.local_channel) * taps),
        mine_(shared() + place.local_channel),
        piece_(mine_) {}

  HONE_FN void request() {
    HONE_UNROLL for (int j = 0; j < a_thread; ++j) {
      const int i = number(j);
      held_[j] = load<run>(Address<T>{
          weight_ + first_ + i, bool((i < size) & (first_ + i < Index(Cfg::filters) * taps))});
    }
  }

  HONE_FN void land() const {
    HONE_UNROLL for (int j = 0; j < a_thread; ++j) {
      if (number(j) >= size) continue;
      HONE_UNROLL for (int e = 0; e < run; ++e) {
        const u32 i = number(j) + e;
        shared()[i % taps * Cfg::weight_pitch + i / taps] = held_[j][e];
      }
    }
  }

  HONE_FN void seek(int tap_y, int tap_x) {
    piece_ = mine_ + (tap_y * Cfg::filter_w + tap_x) * Cfg::weight_pitch;
  }

  HONE_FN void read(int y, int x, float (&weights)[Cfg::tile_c]) const {
    const auto tap = load<Cfg::tile_c>(piece_ + (y * Cfg::filter_w + x) * Cfg::weight_pitch);
    HONE_UNROLL for (int c = 0; c < Cfg::tile_c; ++c) weights[c] = tap[c];
  }

 private:
  static HONE_FN float* shared() { return reinterpret_cast<float*>(shared_memory()); }
  static HONE_FN int number(int j) { return (j * Cfg::threads + int(threadIdx.x)) * run; }

  const T* weight_;
  Index first_;
  const float* mine_;
  const float* piece_;
  Vec<T, run> held_[a_thread];
};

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
