// A 16-bit product on Hopper: two threads drive the tensor copy engine, and groups of four waves
// multiply straight from shared memory.
#pragma once

#include "kernels/device/reduction.h"
#include "kernels/gemm_wgmma/kernel_pipeline.h"

namespace hone::device {

// The two waves after those that multiply drive the copy engine.
template <class Cfg>
constexpr int producer_wave = Cfg::workers / 32;

template <class Cfg>
HONE_FN void start_ring(const TensorMap& left, const TensorMap& right, int wave) {
  release_successor_if<Cfg>(Release::early);
  if (wave == producer_wave<Cfg> && elected()) {
    prefetch_map(left);
    prefetch_map(right);
    Ring<Cfg>().init();
  }
  if (Cfg::paired) {
    cluster_linger();
  } else {
    __syncthreads();
  }
}

// Calls run(producer) in one thread of each of those two waves.
template <class Cfg, class Run>
HONE_FN void produce(const TensorMap& left, const TensorMap& right, int wave, Run run) {
  if (wave == producer_wave<Cfg>) {
    if (elected()) run(Producer<Cfg, typename Cfg::Left>(left));
  } else if (wave > producer_wave<Cfg>) {
    if (elected()) run(Producer<Cfg, typename Cfg::Right>(right));
  }
  wave_sync();
}

// One tile a block, with k split in any way.
template <class Cfg>
HONE_FN void gemm_wgmma(const TensorMap& left, const TensorMap& right, const Destination<Cfg>& to) {
  const int wave = wave_index();
  start_ring<Cfg>(left, right, wave);
  Reduction<Cfg> reduction(to);
  const Rounds<Cfg> rounds(reduction.part());
  produce<Cfg>(left, right, wave,
               [&](auto producer) { producer.feed(reduction.tile(), rounds, true); });
  read_weights_and_wait<Cfg>([&] { reduction.fetch_biases(); });
  reduction.fetch_residuals();
  GroupTile<Cfg> group(wave);
  if (wave < producer_wave<Cfg>) {
    Ring<Cfg> ring;
    group.multiply(ring, rounds);
  }
  __syncthreads();
  reduction.finish(group);
  if (Cfg::paired) cluster_linger();
}

// Finishes a wave's sums in boxes of 16 x 64, which the copy engine writes out while the wave goes
// on to its next tile. Channels run along the right side.
template <class Cfg>
class BoxWriter {
  using Group = GroupTile<Cfg>;
  static constexpr int across = Cfg::Right::tile / line_elements;
  static constexpr int boxes = Cfg::left_tiles * across;
  static constexpr int box_bytes = 16 * line_bytes;
  // The registers left beside the sums decide how many boxes' operands can be fetched early.
  static constexpr int held = Cfg::held_boxes;

 public:
  HONE_FN BoxWriter(const TensorMap& map, const Destination<Cfg>& to) : map_(map), to_(to) {}

  HONE_FN void prepare(const OutputTile<Cfg>& tile, const Group& group) {
    HONE_UNROLL for (int box = 0; box < held; ++box) fetch(tile, group, box);
  }

  HONE_FN void write(const OutputTile<Cfg>& tile, const Group& group) {
    HONE_UNROLL for (int box = 0; box < boxes; ++box) {
      char* buffer = shared_memory() + Cfg::stages * Ring<Cfg>::stage_bytes +
                     (group.wave * Cfg::buffers + box % Cfg::buffers) * box_bytes;
      wait_for_stores<Cfg::buffers - 1>();
      wave_sync();
      HONE_UNROLL for (int e = 0; e < 32; e += 2) {
        const int row = Group::lane_row(e);
        const int offset = row * line_bytes + (2 * Group::column(e) ^ row % 8 * 16);
        store(reinterpret_cast<typename Cfg::Out*>(buffer + offset),
              apply_epilogue(&group.sum[box / across][box % across * 32 + e],
                             biases_[box % held][e / 4], residuals_[box % held][e / 2]));
      }

      hand_to_copy_engine();
      if (elected()) {
        store_box(map_, shared_address(buffer), tile.right + box % across * line_elements,
                  tile.left + group.wave_row(box / across), tile.batch);
      }
      if (box + held < boxes) fetch(tile, group, box + held);
    }
  }

 private:
  HONE_FN void fetch(const OutputTile<Cfg>& tile, const Group& group, int box) {
    HONE_UNROLL for (int e = 0; e < 32; e += 2) {
      const int column = tile.right + box % across * line_elements + Group::column(e);
      const OutputPlace<Cfg> place(
          tile.batch, tile.left + group.wave_row(box / across) + Group::lane_row(e), column);
      if (e % 4 == 0) {
        biases_[box % held][e / 4].fetch(to_, place.channel,
                                         place.template inside<typename Cfg::Right>(column));
      }
      residuals_[box % held][e / 2].fetch(to_, place.offset, place.valid);
    }
  }

  const TensorMap& map_;
  const Destination<Cfg>& to_;
  Biases<Cfg, 2> biases_[held][8];
  Residuals<Cfg, 2> residuals_[held][16];
};

// Blocks stay for tile after tile, so that loading the next overlaps writing the last.
template <class Cfg>
HONE_FN void gemm_wgmma_persistent(const TensorMap& left, const TensorMap& right,
                                   const TensorMap& output, const Destination<Cfg>& to) {
  constexpr u32 stride = Cfg::Grid::blocks;
  constexpr u32 tiles = u32(Cfg::batches) * Cfg::Left::tiles * Cfg::Right::tiles * Cfg::sharers;
  const int wave = wave_index();
  start_ring<Cfg>(left, right, wave);
  if (wave >= producer_wave<Cfg>) {
    produce<Cfg>(left, right, wave, [&](auto producer) {
      prefetch_map(output);
      HONE_NO_UNROLL for (u32 number = blockIdx.x; number < tiles; number += stride) {
        producer.feed(OutputTile<Cfg>(number), Rounds<Cfg>(0), number < stride);
      }
    });
    release_successor_if<Cfg>(Release::late);
  } else {
    wait_for_predecessor();
    release_successor_if<Cfg>(Release::after_wait);
    Ring<Cfg> ring;
    HONE_NO_UNROLL for (u32 number = blockIdx.x; number < tiles; number += stride) {
      const OutputTile<Cfg> tile(number);
      BoxWriter<Cfg> writer(output, to);
      GroupTile<Cfg> group(wave);
      writer.prepare(tile, group);
      group.multiply(ring, Rounds<Cfg>(0));
      if (number + stride >= tiles) release_successor_if<Cfg>(Release::late);
      writer.write(tile, group);
    }
    wait_for_stores<0>();
  }
  if (Cfg::paired) cluster_linger();
}

}  // namespace hone::device
