// The ring of stages between the threads that drive the copy engine and the waves that multiply.
#pragma once

#include "kernels/device/arch/hopper_interface.h"
#include "kernels/device/grid.h"

namespace hone::device {

// With Cfg::paired, two blocks of a cluster need the same tile of one side. Each loads half of it
// for both, so a stage is free only when both have read it.
template <class Cfg>
class Ring {
 public:
  static constexpr int left_bytes = Cfg::Left::tile * line_bytes;
  static constexpr int stage_bytes = left_bytes + Cfg::Right::tile * line_bytes;

  HONE_FN void init() const {
    HONE_UNROLL for (int stage = 0; stage < Cfg::stages; ++stage) {
      barrier_init(barriers() + 16 * stage, 2);
      barrier_init(barriers() + 16 * stage + 8, Cfg::workers / 32 * (Cfg::paired ? 2 : 1));
    }
    barrier_publish();
  }

  HONE_FN u32 offset() const { return stage_ * stage_bytes; }
  HONE_FN u32 left() const { return start_ + offset(); }
  HONE_FN u32 right() const { return left() + left_bytes; }
  HONE_FN u32 filled() const { return barriers() + 16 * stage_; }

  // Each side claims a stage for its own bytes.
  HONE_FN void claim(int bytes) const {
    if (Cfg::refills) barrier_wait(filled() + 8, parity_ ^ 1);
    barrier_expect(filled(), bytes);
  }

  HONE_FN void wait_until_filled() const { barrier_wait(filled(), parity_); }

  // Called by whole waves, for the stage before this one.
  HONE_FN void free_previous() const {
    const u32 previous = stage_ == 0 ? Cfg::stages - 1 : stage_ - 1;
    const int lane = int(threadIdx.x % 32);
    if (Cfg::refills && lane < (Cfg::paired ? 2 : 1)) {
      barrier_arrive<Cfg::paired>(barriers() + 16 * previous + 8, lane);
    }
  }

  HONE_FN void advance() {
    if (++stage_ < Cfg::stages) return;
    stage_ = 0;
    parity_ ^= 1;
  }

 private:
  HONE_FN u32 barriers() const { return start_ + Cfg::barrier_offset; }

  u32 start_ = shared_address(shared_memory());
  u32 stage_ = 0, parity_ = 0;
};

// Loads one side's tile for a round of k: 64 values, or in a convolution 64 channels of one tap.
template <class Cfg, class Side>
HONE_FN void load_side(u32 to, const TensorMap& map, u32 barrier, int batch, int row, u32 round) {
  constexpr int rows = Side::halved ? Side::tile / 2 : Side::tile;
  if (Side::halved) {
    const int skipped = int(blockIdx.x % 2) * rows;
    row += skipped;
    to += skipped * line_bytes;
  }
  [[maybe_unused]] const int matrix = Side::batch_stride == 0 ? 0 : batch;
  if constexpr (Cfg::by_tap) {
    using W = typename Cfg::Window;
    const int channel = peel(round, ceil_div(W::channels, line_elements)) * line_elements;
    if constexpr (Side::window) {
      u32 pixel = row;
      const int x = peel(pixel, W::out_w) * W::stride_w - W::pad_left;
      const int y = peel(pixel, W::out_h) * W::stride_h - W::pad_top;
      load_pixels<Side::halved>(to, map, barrier, channel, x, y, int(pixel),
                                int(round % W::filter_w) * W::dilation_w,
                                int(round / W::filter_w) * W::dilation_h);
    } else {
      load_box<Side::halved>(to, map, barrier, channel, int(round), row);
    }
  } else if constexpr (Side::along_k) {
    load_box<Side::halved>(to, map, barrier, int(round) * line_elements, row, matrix);
  } else {
    HONE_UNROLL for (int i = 0; i < rows; i += line_elements) {
      load_box<Side::halved>(to + i * line_bytes, map, barrier, row + i, int(round) * line_elements,
                             matrix);
    }
  }
}

// The rounds of k that one part of a split sums. Parts differ by one round at most.
template <class Cfg>
struct Rounds {
  static constexpr int parts = Cfg::cluster * Cfg::splits;
  static constexpr int each = Cfg::all_rounds / parts;
  static constexpr int extra = Cfg::all_rounds % parts;
  static constexpr int most = each + (extra > 0 ? 1 : 0);
  int first;
  bool longer;

  HONE_FN explicit Rounds(int part)
      : first(part * each + lesser(part, extra)), longer(extra > 0 && part < extra) {}

  template <class Visit>
  HONE_FN void for_each(Visit visit) const {
    HONE_UNROLL_ROUNDS for (int round = 0; round < most; ++round) {
      if (extra > 0 && round == each && !longer) break;
      visit(round);
    }
  }
};

// One thread's work: keeps one side of the ring full. With a thread for each side, the weights can
// run ahead while the kernel before is still at work, and arrive in step with the rest when not.
template <class Cfg, class Side>
class Producer {
 public:
  HONE_FN explicit Producer(const TensorMap& map) : map_(map) {}

  template <class Tile>
  HONE_FN void feed(const Tile& tile, Rounds<Cfg> rounds, bool first) {
    constexpr bool left = same<Side, typename Cfg::Left>;
    constexpr int early = Side::weights && Cfg::early_weights ? Cfg::stages : 0;
    rounds.for_each([&](int round) {
      if (first && round == early) catch_up();
      ring_.claim(Side::tile * line_bytes);
      load_side<Cfg, Side>(left ? ring_.left() : ring_.right(), map_, ring_.filled(), tile.batch,
                           left ? tile.left : tile.right, rounds.first + round);
      ring_.advance();
    });
    if (first && early > 0) catch_up();
  }

 private:
  static HONE_FN void catch_up() {
    wait_for_predecessor();
    release_successor_if<Cfg>(Release::after_wait);
  }

  const TensorMap& map_;
  Ring<Cfg> ring_;
};

// The sums of one group of four waves: Cfg::left_tiles tiles of 64 x Right::tile.
template <class Cfg>
struct GroupTile {
  using Left = typename Cfg::Left;
  using Right = typename Cfg::Right;
  // A lane holds pairs of columns 8 apart, in two rows 8 apart.
  float sum[Cfg::left_tiles][Right::tile / 2] = {};

  u32 wave;

  HONE_FN explicit GroupTile(int wave_in_block) : wave(wave_in_block) {}

  HONE_FN int group_row(int tile) const {
    return ((Cfg::workers > 128 ? int(wave / 4) : 0) * Cfg::left_tiles + tile) * 64;
  }
  HONE_FN int wave_row(int tile) const { return group_row(tile) + int(wave % 4) * 16; }
  static HONE_FN int lane_row(int e) { return int(threadIdx.x % 32 / 4) + e / 2 % 2 * 8; }
  static HONE_FN int column(int e) { return e / 4 * 8 + int(threadIdx.x % 4) * 2 + e % 2; }

  HONE_FN void multiply(Ring<Cfg>& ring, Rounds<Cfg> rounds) {
    // Sixteen values of k on, in the descriptors' units of 16 bytes.
    constexpr int left_step = Left::along_k ? 2 : line_bytes;
    constexpr int right_step = Right::along_k ? 2 : line_bytes;
    const u32 first_left = describe_tile(Ring<Cfg>().left() + group_row(0) * line_bytes);
    const u32 first_right = describe_tile(Ring<Cfg>().right());
    pin_sums();
    rounds.for_each([&](int round) {
      const u32 left = first_left + ring.offset() / 16;
      const u32 right = first_right + ring.offset() / 16;
      ring.wait_until_filled();
      wgmma_begin();
      HONE_UNROLL for (int step = 0; step < Cfg::steps; ++step) {
        HONE_UNROLL for (int t = 0; t < Cfg::left_tiles; ++t) {
          wgmma<typename Cfg::In, Right::tile, Left::along_k, Right::along_k>(
              sum[t], left + t * 64 * line_bytes / 16 + step * left_step,
              right + step * right_step);
        }
      }
      wgmma_commit();
      if (Cfg::refills) wgmma_wait<1>();
      if (round > 0) ring.free_previous();
      ring.advance();
    });
    wgmma_wait<0>();
    pin_sums();
    ring.free_previous();
  }

  // As in WaveTile.
  template <class Put>
  HONE_FN void each_sum(Put put) const {
    if (wave >= Cfg::workers / 32) return;
    HONE_UNROLL for (int t = 0; t < Cfg::left_tiles; ++t) {
      HONE_UNROLL for (int e = 0; e < Right::tile / 2; ++e) {
        put(0, wave_row(t) + lane_row(e), column(e), sum[t][e]);
      }
    }
  }

 private:
  HONE_FN void pin_sums() {
    HONE_UNROLL for (int t = 0; t < Cfg::left_tiles; ++t) {
      HONE_UNROLL for (int e = 0; e < Right::tile / 2; ++e) pin(sum[t][e]);
    }
  }
};

}  // namespace hone::device
