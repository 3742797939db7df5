#include "kernels/cost.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/arithmetic.h"

namespace hone::kernels {
namespace {

constexpr double kCyclesPerUs = 1750;
constexpr double kTripUs = 0.5;
// Into one compute unit, and into each when all ask at once.
constexpr double kL2BytesPerUs = 100'000;
constexpr double kSharedL2BytesPerUs = 45'000;
constexpr double kDramBytesPerUs = 23'000;

double one_if(bool condition) { return condition ? 1 : 0; }

}  // namespace

bool fits(const Target& target, const Work& work) {
  return work.registers * target.register_excess <= register_limit(target, work.threads) &&
         resident_blocks(target, work.threads, work.registers, work.shared_bytes) > 0;
}

CostTerms cost_terms(const Task& task, const Work& work) {
  const Target& target = task.target;
  const int resident =
      std::max(1, resident_blocks(target, work.threads, work.registers, work.shared_bytes));
  // Blocks on the busiest unit, and on the average one.
  const auto most = static_cast<double>(ceil_div(work.blocks, usable_units(target, work.cluster)));
  const double mean = static_cast<double>(work.blocks) / target.compute_units;
  const double together = std::min<double>(most, resident);
  const double turns = (most / together + std::ceil(most / together)) / 2;
  const auto waves = static_cast<double>(ceil_div(work.threads, target.wave_size));
  const double issue_us = std::ceil(together * waves / 4) * most / together / kCyclesPerUs;

  const double issue = (work.instructions + work.finish_instructions) * issue_us;
  const double l1 = work.l1_cycles * most / kCyclesPerUs;
  const double l2 = work.l2_bytes * most / kL2BytesPerUs;
  const double matrix = work.matrix_cycles * most / kCyclesPerUs;
  const double dram = task.dram_bytes / kDramBytesPerUs / target.compute_units;
  const bool split = work.splits > 1;
  // The next launch can start early only in room that this one leaves, and where there is much, its
  // blocks may pile up on a few units.
  const bool crowded = 2 * mean > resident;
  const bool piled = mean <= 1 && resident > 1 && work.release == kEarly;
  return {issue, l1, l2, work.l2_bytes * mean / kSharedL2BytesPerUs, matrix, dram,
          work.trips * turns * kTripUs,
          // What follows adds up.
          1, issue, l1, l2, matrix, work.trips * turns * kTripUs, work.rounds * turns / 10,
          4 * work.instructions * turns / kCyclesPerUs,
          4 * work.finish_instructions * turns / kCyclesPerUs, work.finish_instructions * issue_us,
          most / 20, most * waves / 50, one_if(work.cluster_bytes > 0) * turns,
          work.cluster_bytes * most / kSharedL2BytesPerUs + work.cluster / 20.0,
          one_if(split && !work.second_kernel), one_if(split && work.second_kernel),
          work.partial_bytes * mean / kSharedL2BytesPerUs,
          one_if(split && !work.second_kernel) * work.partial_bytes * work.splits / kL2BytesPerUs,
          one_if(split) * work.splits / 32, one_if(crowded) * (0.3 + std::min(dram, 1.0)),
          one_if(piled) * std::max({issue, l1, l2, matrix}),
          std::min(1.0, mean / resident) * one_if(work.release != kLate), work.registers / 128.0,
          one_if(work.release == kLate), work.own[0] * turns, work.own[1] * turns,
          work.own[2] * turns, one_if(work.release == kEarly),
          std::min(dram, 3.0) / std::min(1.0, mean),
          one_if(work.repacked_bytes > 0) * 1.3 +
              1.5 * work.repacked_bytes / kDramBytesPerUs / target.compute_units};
}

double weigh(const CostTerms& terms, const CostWeights& weights) {
  double cubes = 0;
  double sum = 0;
  for (size_t i = 0; i < kCostTerms; ++i) {
    const double us = terms[i] * weights[i];
    if (i < kOverlapping) {
      cubes += us * us * us;
    } else {
      sum += us;
    }
  }
  return std::cbrt(cubes) + sum;
}

double estimate_us(const Task& task, const Work& work, const CostWeights& weights) {
  if (!fits(task.target, work)) return std::numeric_limits<double>::infinity();
  return weigh(cost_terms(task, work), weights);
}

}  // namespace hone::kernels
