// The vendors' matrix instructions behind the one tile interface of wave_tile.h.
//
// A sum does not care about the order of k as long as both operands agree. So each lane takes
// neighbouring values of k, which one wide load provides, whatever k the manual puts there.
#pragma once

#include "kernels/device/wave_tile.h"

namespace hone::device {

// NVIDIA: 16 x 8.
template <class Cfg>
struct MmaSyncTile {
  using T = typename Cfg::In;
  using Fragment = Vec<T, Cfg::k_vector>;
  using Sum = float;
  static constexpr int sums = 4;
  static constexpr bool splits_k = false;

  static HONE_FN Lane place(int lane) { return {lane / 4, lane / 4, lane % 4}; }
  static HONE_FN Cell cell(int lane, int e) { return {e / 2, lane / 4, lane % 4 * 2 + e % 2}; }

  static HONE_FN void multiply(float (&sum)[sums], const Fragment* left, const Fragment& right) {
    constexpr int in_word = 4 / bytes_of<T>;
    const auto word = [](const Fragment& from, int w) {
      if constexpr (same<T, float>) return round_to_tf32(from.word[w]);
      return from.word[w];
    };
    HONE_UNROLL for (int w = 0; w < Fragment::words; w += 2) {
      const Vec<T, 4 * in_word> a{
          {word(left[0], w), word(left[1], w), word(left[0], w + 1), word(left[1], w + 1)}};
      mma_sync(sum, a, Vec<T, 2 * in_word>{{word(right, w), word(right, w + 1)}});
    }
  }
};

// f32 through the f64 matrix unit, which on Hopper is as fast as the f32 lanes and needs an eighth
// of their operand traffic. Nothing is rounded on the way in.
template <class Cfg>
struct MmaF64Tile : MmaSyncTile<Cfg> {
  using Fragment = Vec<float, Cfg::k_vector>;
  using Sum = double;

  static HONE_FN void multiply(double (&sum)[4], const Fragment* left, const Fragment& right) {
    HONE_UNROLL for (int k = 0; k < Cfg::k_vector; k += 2) {
      const double a[] = {left[0][k], left[1][k], left[0][k + 1], left[1][k + 1]};
      const double b[] = {right[k], right[k + 1]};
      mma_sync_f64(sum, a, b);
    }
  }
};

// CDNA: 16 x 16 over 64 lanes.
template <class Cfg>
struct MfmaTile {
  using Fragment = Vec<typename Cfg::In, Cfg::k_vector>;
  using Sum = float;
  static constexpr int sums = 4;
  static constexpr bool splits_k = false;

  static HONE_FN Lane place(int lane) { return {lane % 16, lane % 16, lane / 16}; }
  static HONE_FN Cell cell(int lane, int e) { return {0, lane / 16 * 4 + e, lane % 16}; }

  static HONE_FN void multiply(float (&sum)[sums], const Fragment* left, const Fragment& right) {
    constexpr int step = same<typename Cfg::In, float> ? 1 : 4;
    HONE_UNROLL for (int k = 0; k < Cfg::k_vector; k += step) {
      mfma(sum, left->template slice<step>(k), right.template slice<step>(k));
    }
  }
};

// RDNA: 16 x 16 over 32 lanes. The halves of a wave share k out on RDNA4 and repeat it on RDNA3.
template <class Cfg>
struct WmmaTile {
  using Fragment = Vec<typename Cfg::In, Cfg::k_vector>;
  using Sum = float;
  static constexpr int sums = 8;
  static constexpr bool splits_k = false;

  static HONE_FN Lane place(int lane) { return {lane % 16, lane % 16, lane / 16 % Cfg::k_lanes}; }
  static HONE_FN Cell cell(int lane, int e) {
    return {0, Cfg::k_lanes == 1 ? 2 * e + lane / 16 : lane / 16 * 8 + e, lane % 16};
  }

  static HONE_FN void multiply(float (&sum)[sums], const Fragment* left, const Fragment& right) {
    wmma(sum, *left, right);
  }
};

}  // namespace hone::device
