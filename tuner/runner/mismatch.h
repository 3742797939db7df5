// Puts the findings of the checking kernels into words.
#pragma once

#include <string>

#include "tuner/runner/fixture.h"

namespace hone::tuner {

device::Compare comparison(const Fixture& fixture, const DataSet& set, const std::byte* output);

// How many elements differ, where the first and the last are, and the first one's values.
std::string describe_mismatch(const Workbench& bench, const Tensor& output,
                              const device::Compare& compare, const device::Findings& findings);

}  // namespace hone::tuner
