// The part of a product that one wave holds in registers.
//
// It is built of tiles, each one matrix instruction or one multiply-add a lane. In a tile the lanes
// form a grid of Left::lanes x Right::lanes rows, and Cfg::k_lanes of them share a step of k,
// taking Cfg::k_vector values each. A lane feeds `slots` rows of a side in all.
#pragma once

#include "kernels/device/vector.h"

namespace hone::device {

// The rows and the part of a k step that a lane feeds.
struct Lane {
  int left, right, k;
};

// Whose rows one of a lane's sums belongs to.
struct Cell {
  int left_slot, left_lane, right_lane;
};

// Plain multiply-adds. Spread over rows this is an outer product; over k, a dot product.
template <class Cfg>
struct FmaTile {
  using Fragment = Vec<typename Cfg::In, Cfg::k_vector>;
  using Sum = float;
  static constexpr int sums = 1;
  static constexpr bool splits_k = Cfg::k_lanes > 1;

  static HONE_FN Lane place(int lane) {
    const int rows = lane / Cfg::k_lanes;
    return {rows / Cfg::Right::lanes, rows % Cfg::Right::lanes, lane % Cfg::k_lanes};
  }
  static HONE_FN Cell cell(int lane, int /*e*/) { return {0, place(lane).left, place(lane).right}; }

  static HONE_FN void multiply(float (&sum)[sums], const Fragment* left, const Fragment& right) {
    HONE_UNROLL for (int k = 0; k < Cfg::k_vector; ++k) sum[0] = fmaf((*left)[k], right[k], sum[0]);
  }
};

// The row, within the wave's part, behind a lane's slot. Runs of `interleave` slots are neighbours,
// so that an operand stored along its rows can be read in vectors too.
template <class Side>
HONE_FN int row_of(int lane, int slot) {
  return (slot / Side::interleave * Side::lanes + lane) * Side::interleave +
         slot % Side::interleave;
}

// One lane's share of one side for one step of k.
template <class Cfg, class Side>
struct Step {
  using T = typename Cfg::In;
  Vec<T, Cfg::k_vector> slot[Side::slots];

  // along_k(s) gives slot s whole. along_rows(s, k) locates element k of slot s and its neighbours.
  template <class AlongK, class AlongRows>
  HONE_FN void read(AlongK along_k, AlongRows along_rows) {
    HONE_UNROLL for (int s = 0; s < Side::slots; s += Side::interleave) {
      if constexpr (Side::read_along_k) {
        slot[s] = along_k(s);
      } else {
        HONE_UNROLL for (int k = 0; k < Cfg::k_vector; ++k) {
          const auto run = load<Side::interleave>(along_rows(s, k));
          HONE_UNROLL for (int i = 0; i < Side::interleave; ++i) {
            slot[s + i].set_bits(k, run.bits(i));
          }
        }
      }
    }
  }
};

template <class Cfg, class Tile>
class WaveTile {
  using Left = typename Cfg::Left;
  using Right = typename Cfg::Right;
  static constexpr int left_tiles = Cfg::left_tiles;
  static constexpr int slots_a_tile = Left::slots / left_tiles;

 public:
  static constexpr int k_step = Cfg::k_lanes * Cfg::k_vector;

  HONE_FN WaveTile() : lane_(int(threadIdx.x % Cfg::wave_size)) {
    u32 wave = threadIdx.x / Cfg::wave_size;
    first_right_ = peel(wave, Cfg::right_waves) * Right::slots * Right::lanes;
    first_left_ = peel(wave, Cfg::left_waves) * Left::slots * Left::lanes;
    slice_ = peel(wave, Cfg::slices);
  }

  // Which of the block's shares of k this wave sums.
  HONE_FN int slice() const { return slice_; }
  // Within the block's tile, and within a step of k.
  HONE_FN int left_row(int slot) const {
    return first_left_ + row_of<Left>(Tile::place(lane_).left, slot);
  }
  HONE_FN int right_row(int slot) const {
    return first_right_ + row_of<Right>(Tile::place(lane_).right, slot);
  }
  HONE_FN int first_k() const { return Tile::place(lane_).k * Cfg::k_vector; }

  HONE_FN void multiply(const Step<Cfg, Left>& left, const Step<Cfg, Right>& right) {
    HONE_UNROLL for (int l = 0; l < left_tiles; ++l) {
      HONE_UNROLL for (int r = 0; r < Right::slots; ++r) {
        Tile::multiply(sum_[l][r], &left.slot[l * slots_a_tile], right.slot[r]);
      }
    }
  }

  // Calls put(slice, left row, right row, sum) once for each of the wave's sums.
  template <class Put>
  HONE_FN void each_sum(Put put) const {
    HONE_UNROLL for (int l = 0; l < left_tiles; ++l) {
      HONE_UNROLL for (int r = 0; r < Right::slots; ++r) {
        HONE_UNROLL for (int e = 0; e < Tile::sums; ++e) {
          auto sum = float(sum_[l][r][e]);
          if constexpr (Tile::splits_k) {
            HONE_UNROLL for (int mask = 1; mask < Cfg::k_lanes; mask *= 2) {
              sum += shuffle_xor(sum, mask);
            }
          }
          const Cell cell = Tile::cell(lane_, e);
          if (!Tile::splits_k || first_k() == 0) {
            put(slice_,
                first_left_ + row_of<Left>(cell.left_lane, l * slots_a_tile + cell.left_slot),
                first_right_ + row_of<Right>(cell.right_lane, r), sum);
          }
        }
      }
    }
  }

 private:
  typename Tile::Sum sum_[left_tiles][Right::slots][Tile::sums] = {};
  int lane_, first_left_, first_right_, slice_;
};

}  // namespace hone::device
