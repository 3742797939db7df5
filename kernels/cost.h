// The cost model that orders a search. It never decides a winner.
#pragma once

#include <cstdint>

#include "kernels/task.h"

namespace hone::kernels {

// What one launch does, as far as its configuration tells.
struct Work {
  int64_t blocks = 0;
  int threads = 0;
  int registers = 0;
  int64_t shared_bytes = 0;

  // A thread's.
  double instructions = 0;
  // Journeys to memory that a block makes one after another.
  double trips = 1;

  // A block's.
  double l1_cycles = 0;
  double l2_bytes = 0;
  double matrix_cycles = 0;

  // Barriers and joins that nothing overlaps.
  double serial_us = 0;
};

// Infinite for work that does not fit the target.
double estimate_us(const Task& task, const Work& work);

}  // namespace hone::kernels
