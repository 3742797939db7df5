// What the cost model is told of a depthwise kernel.
#include <bit>
#include <cmath>

#include "kernels/depthwise/layout.h"

namespace hone::kernels::depthwise {
namespace {

struct Tally : Kernel {
  // Cache lines under one access of a wave whose threads are `step` pixels apart.
  [[nodiscard]] double lines(int64_t step, int bytes) const {
    const double wave = std::min(task.target.wave_size, threads());
    if (s.channels_last) {
      const double together = std::min<double>(wave, k.block_c);
      const double run = together * k.tile_c * bytes;
      const bool aligned = std::has_single_bit(static_cast<unsigned>(k.block_c));
      return wave / together * (aligned ? std::ceil(run / 128) : 0.8 + run / 128);
    }
    const double together = std::min(wave, static_cast<double>(k.halo > 0 ? k.halo : across.spots));
    const double row_bytes = together * static_cast<double>(step) * bytes;
    return wave / together * std::max(row_bytes / 128, std::min(1.0, row_bytes * k.tile_h / 128));
  }

  // Memory moves in sectors of 32 bytes, whatever part of one a block wants.
  [[nodiscard]] double sector_waste(int bytes) const {
    const int run = block_channels() * bytes;
    return !s.channels_last || run % 32 == 0 || channel_blocks() == 1 ? 1 : 1 + 48.0 / run;
  }

  void add_input(Work& work) const {
    const int bytes = task.in_bytes;
    const auto pieces = static_cast<double>(this->pieces());
    const auto held =
        static_cast<double>(down.patch * round_up((lead + across.patch) * k.tile_c, in_vector));
    const double loads = pieces * held / in_vector;
    const double waves = std::ceil(1.0 * threads() / task.target.wave_size);
    if (bytes == 2) {
      work.instructions += pieces * static_cast<double>(down.patch * across.patch) * k.tile_c;
    }
    if (k.halo > 0) {
      const double copies = std::ceil(halo_elements() / halo_vector / threads());
      work.instructions += 20 + loads + 20 * copies;
      work.l1_cycles += waves * (loads * std::max(1.0, lines(k.tile_w * s.stride_w, bytes) / 2) +
                                 copies * (2 + halo_vector * bytes / 2.0));
      work.l2_bytes += halo_elements() * bytes;
      work.registers += static_cast<int>(std::min(held, 64.0));
      return;
    }
    const double own = static_cast<double>(rows(1)) * k.tile_w * static_cast<double>(s.stride_w);
    work.instructions += loads * (2 + std::max(1, in_vector * bytes / 4) / 2.0);
    work.l1_cycles += waves * loads * lines(k.tile_w * s.stride_w, bytes);
    work.l2_bytes += own * threads() * k.tile_c * bytes * sector_waste(bytes);
    work.registers += static_cast<int>(held / std::min(in_vector, 4 / bytes));
    work.trips += pieces - 1;
  }

  void add_weights(Work& work) const {
    const auto mine = static_cast<double>(taps() * k.tile_c);
    const double waves = std::ceil(1.0 * threads() / task.target.wave_size);
    work.l2_bytes += mine * k.block_c * task.in_bytes;
    if (k.staged_weights != 0) {
      const double moved = std::ceil(mine / k.block_spots);
      work.instructions += 10 + 7 * moved + std::ceil(mine / std::min(k.tile_c, 4));
      work.l1_cycles += waves * (3 * moved + mine / 2);
      work.registers += static_cast<int>(std::min(mine, 32.0) +
                                         moved / std::min(weight_vector(), 4 / task.in_bytes));
      return;
    }
    const double loads = mine / weight_vector();
    const double distinct = s.channels_last ? std::min(k.block_c, task.target.wave_size)
                                            : ceil_div(task.target.wave_size, k.block_spots);
    work.instructions += loads + (task.in_bytes == 2 ? mine : 0);
    work.l1_cycles +=
        waves * loads * std::ceil(distinct * std::min(1.0, mine * task.in_bytes / 128));
    work.registers +=
        static_cast<int>(piece_taps() * k.tile_c / std::min(weight_vector(), 4 / task.in_bytes));
  }

  [[nodiscard]] Work work() const {
    const int outputs = k.tile_c * k.tile_h * k.tile_w;
    const int tensors = 1 + task.operands - task.biases;
    const double waves = std::ceil(1.0 * threads() / task.target.wave_size);
    Work work{.blocks = channel_blocks() * spot_blocks(),
              .threads = threads(),
              .registers = 24 + outputs * tensors,
              .shared_bytes = shared_bytes()};
    work.instructions = 50 + outputs * static_cast<double>(taps());
    work.finish_instructions = outputs * task.epilogue_instructions;
    work.l1_cycles = waves * tensors * outputs / out_vector * lines(k.tile_w, task.out_bytes);
    work.l2_bytes =
        1.0 * tensors * outputs * threads() * task.out_bytes * sector_waste(task.out_bytes);
    add_input(work);
    add_weights(work);
    work.rounds = static_cast<double>(pieces());
    work.release = k.release;
    work.own = {k.halo > 0 ? 1.0 : 0.0, 1.0 * k.staged_weights,
                static_cast<double>(outputs * piece_taps()) / 500};
    return work;
  }
};

}  // namespace

Work work_of(const Kernel& kernel) { return Tally{kernel}.work(); }

}  // namespace hone::kernels::depthwise
