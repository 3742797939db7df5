// The cost model that orders a search. It never decides a winner.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/task.h"

namespace hone::kernels {

// As device::Release.
enum Release { kEarly = 1, kLate = 2, kAfterWait = 3 };

// What one launch does, as far as its configuration tells.
struct Work {
  int64_t blocks = 0;
  int threads = 0;
  int registers = 0;
  int64_t shared_bytes = 0;
  int cluster = 1;
  int release = kAfterWait;

  // A thread's, in the main loop and after it.
  double instructions = 0, finish_instructions = 0;
  // Turns of the main loop, and journeys to memory that a block makes one after another.
  double rounds = 1, trips = 1;

  // A block's.
  double l1_cycles = 0, l2_bytes = 0, matrix_cycles = 0;
  // Partial sums that it hands to its cluster, and to the other `splits` of the grid.
  double cluster_bytes = 0, partial_bytes = 0;
  int splits = 1;
  bool second_kernel = false;
  // What a kernel ahead of it copies.
  double repacked_bytes = 0;

  // Whatever else the family thinks costs time.
  std::array<double, 3> own{};
};

// Each term is a cost, most of them in microseconds of a large GPU. The first kOverlapping can hide
// behind each other, and the rest add up.
constexpr size_t kOverlapping = 7;
constexpr size_t kCostTerms = 37;
using CostTerms = std::array<double, kCostTerms>;
using CostWeights = CostTerms;

bool fits(const Target& target, const Work& work);
CostTerms cost_terms(const Task& task, const Work& work);
double weigh(const CostTerms& terms, const CostWeights& weights);

// Infinite for work that does not fit the target.
double estimate_us(const Task& task, const Work& work, const CostWeights& weights);

// Where fitting starts, and what a family uses until it has been fitted.
constexpr CostWeights kPriorWeights{1,  1,  .7, 1,  1,  1,  .7, .9, .3,  .2,  .1, .2, .2,
                                    .1, .3, .1, .7, .3, .2, .3, .5, 1,   .8,  1,  .5, .5,
                                    .1, .1, .1, .1, .1, .1, .1, .1, .03, .05, 1};

}  // namespace hone::kernels
