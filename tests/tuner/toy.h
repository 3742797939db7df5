// Kernels that are right, or wrong in one known way, to put the tuner itself to the test.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tuner/tuner.h"

namespace hone::test {

// The family is the flaw's name, or "sound"; see toy.hip. `at` says where or how much.
kernels::Choice toy(const std::string& flaw, int at = 0);

tuner::Options toy_options(const std::string& device, std::vector<kernels::Choice> choices = {});

// Canonical, from protobuf's text format.
v1::Problem problem_from(const std::string& text);

// The parameter is a `--device` selector. A test for "gpu" is skipped where there is none.
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  [[nodiscard]] bool on_gpu() const { return GetParam() == "gpu"; }
};

#define HONE_TEST_ON_DEVICES(suite)                                  \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values("cpu", "gpu"), \
                           [](const auto& info) { return info.param; })

}  // namespace hone::test
