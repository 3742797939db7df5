#include "kernels/cost.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/arithmetic.h"

namespace hone::kernels {

double estimate_us(const Task& task, const Work& work) {
  constexpr double cycles_per_us = 1750;
  constexpr double launch_us = 0.9;
  constexpr double trip_us = 0.4;
  constexpr double block_us = 0.02;
  constexpr double l2_bytes_per_cycle = 40;
  constexpr double dram_bytes_per_us_a_unit = 22'000;

  const Target& target = task.target;
  const int resident = resident_blocks(target, work.threads, work.registers, work.shared_bytes);
  if (resident == 0 || work.registers > register_limit(target, work.threads)) {
    return std::numeric_limits<double>::infinity();
  }
  const auto a_unit = static_cast<double>(ceil_div(work.blocks, target.compute_units));
  const double together = std::min<double>(a_unit, resident);
  const double turns = a_unit / together;
  const double waves_a_simd = std::ceil(together * work.threads / target.wave_size / 4);

  const double issue = work.instructions * (waves_a_simd + 1) * turns / cycles_per_us;
  const double l1 = work.l1_cycles * a_unit / cycles_per_us;
  const double l2 = work.l2_bytes * a_unit / l2_bytes_per_cycle / cycles_per_us;
  const double matrix = work.matrix_cycles * a_unit / cycles_per_us;
  const double dram = task.dram_bytes / dram_bytes_per_us_a_unit / target.compute_units;
  const double latency = work.trips * trip_us * turns;
  const double overlapped = std::sqrt(issue * issue + l1 * l1 + l2 * l2 + matrix * matrix +
                                      dram * dram + latency * latency);
  return launch_us + overlapped + work.serial_us * turns + block_us * a_unit;
}

}  // namespace hone::kernels
