// The patch of input under a thread's outputs.
#pragma once

#include "kernels/depthwise/kernel_place.h"
#include "kernels/device/vector.h"

namespace hone::device {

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

}  // namespace hone::device
