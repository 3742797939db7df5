// A problem on a target: what every family starts from.
#pragma once

#include "hone/v1/problem.pb.h"
#include "kernels/target.h"

namespace hone::kernels {

struct Task {
  Task(const v1::Problem& canonical_problem, const v1::Device& device);

  const v1::Problem& problem;
  Target target;

  int in_bytes, out_bytes;
  // Elements that the caller's alignment lets one access take.
  int in_vector, out_vector;
  // The epilogue's tensors, and which of them are biases.
  int operands = 0, biases = 0;
  uint64_t bias_mask = 0;
  // Roughly what the epilogue costs an element.
  int epilogue_instructions = 1;
  // What cannot come from the cache, however good the kernel.
  double dram_bytes = 0;
  // Offsets need 64 bits.
  bool wide = false;
  bool empty = false;
};

}  // namespace hone::kernels
