#pragma once

#include <vector>

#include "proto/tensors.h"
#include "tuner/runner/workbench.h"

namespace hone::tuner {

// Queues the reference on `inputs`, which are in the order of `tensors(problem)`. With `exact_sums`
// it allows no error before the epilogue.
void compute_bounds(Workbench& bench, const v1::Problem& problem,
                    const std::vector<std::byte*>& inputs, bool exact_sums, device::Bounds bounds);

}  // namespace hone::tuner
