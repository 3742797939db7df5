// The two operands of a product, out[batch][l][r] = sum over k of left[batch][l][k] *
// right[batch][r][k]. GEMM and every kind of dense convolution differ only here.
#pragma once

#include "kernels/device/vector.h"

namespace hone::device {

// One row of an operand. A convolution's input is a window: a row is an output pixel, and k runs
// over the channels and taps under the filter there.
template <class Cfg, class Side>
class Row {
 public:
  using T = typename Cfg::In;
  using Index = typename Cfg::Index;
  // How many neighbouring values of k one load can take.
  static constexpr int k_run = Side::along_k ? Side::vector : 1;

  Row() = default;

  HONE_FN Row(const T* data, int batch, int row)
      : start_(data + Index(batch) * Side::batch_stride),
        valid_(!Side::ragged || Side::clamped || row < Side::rows) {
    // Sums of rows past the end are never stored, so reading a real row twice is as good as zeros.
    if (Side::ragged && Side::clamped && row >= Side::rows) {
      row = Side::rows - (Side::along_k ? 1 : Side::vector);
    }
    if constexpr (Side::window) {
      using W = typename Cfg::Window;
      u32 pixel = row;
      x_ = peel(pixel, W::out_w) * W::stride_w - W::pad_left;
      y_ = peel(pixel, W::out_h) * W::stride_h - W::pad_top;
      start_ += Index(pixel) * W::image_pitch + Index(y_) * W::y_pitch + Index(x_) * W::x_pitch;
    } else {
      start_ += Index(row) * Side::row_stride;
    }
  }

  // At k + more. `more` is known when compiling: added last, it becomes the load's immediate
  // offset.
  HONE_FN Address<T> at(int k, int more) const {
    const bool valid = valid_ & (!Cfg::ragged_k || k < Cfg::k - more);
    if constexpr (Side::window) {
      using W = typename Cfg::Window;
      u32 rest = k + more;
      int channel = W::channels_last ? peel(rest, W::channels) : 0;
      const int x = peel(rest, W::filter_w) * W::dilation_w;
      const int y = peel(rest, W::filter_h) * W::dilation_h;
      if (!W::channels_last) channel = int(rest);
      const Index offset =
          Index(channel) * W::channel_pitch + Index(y) * W::y_pitch + Index(x) * W::x_pitch;
      return {start_ + offset, bool(valid & (!W::padded_h || within(y_ + y, W::in_h)) &
                                    (!W::padded_w || within(x_ + x, W::in_w)))};
    } else {
      const T* base = opaque(start_ + Index(k) * Side::k_stride);
      return {base + Index(more) * Side::k_stride, valid};
    }
  }

  template <int N>
  HONE_FN Vec<T, N> load_along_k(int k, int more) const {
    return gather<T, N, lesser(N, k_run)>([&](int i) { return at(k, more + i); });
  }

 private:
  const T* start_;
  bool valid_;
  int y_, x_;
};

}  // namespace hone::device
