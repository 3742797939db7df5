// Decides whether a plan computes its problem and touches nothing else.
#pragma once

#include <string>

#include "gpu/launcher.h"
#include "tuner/runner/fixture.h"

namespace hone::tuner {

struct Verdict {
  // Empty if the plan is right.
  std::string mistake;
  // The quickest of the launches, each timed alone: a rough figure.
  double launch_us = 0;
};

// The most launches that `verify_plan` makes.
constexpr int kVerifyLaunches = 4;

void bind_inputs(gpu::Launcher& launcher, const Fixture& fixture, const DataSet& set);

// A wrong plan may have damaged the fixture.
Verdict verify_plan(Workbench& bench, const Fixture& fixture, const v1::Plan& plan,
                    gpu::Launcher& launcher);

}  // namespace hone::tuner
