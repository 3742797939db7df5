// The kernel families, seen from outside. Everything here is pure and takes canonical problems.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hone/v1/device.pb.h"
#include "hone/v1/plan.pb.h"
#include "hone/v1/problem.pb.h"
#include "proto/config.h"

namespace hone::kernels {

struct Choice {
  std::string family;
  Config config;
  // The cost model's guess. It ranks choices and is never reported as a time.
  double estimate_us = 0;
};

// The whole search space, best guess first and never empty. A search that can afford only the
// first few dozen still meets every kind of kernel that might win.
std::vector<Choice> candidates(const v1::Problem& problem, const v1::Device& device);

// Each family's best guess, in the order of `candidates`.
std::vector<Choice> first_of_each_family(const v1::Problem& problem, const v1::Device& device);

// Source, launches and workspace for one of `candidates`; no code object and no digests. A problem
// with an empty output gets a plan with no source and no launches.
v1::Plan plan(const v1::Problem& problem, const v1::Device& device, const Choice& choice);

// A typical GPU of an architecture ("gfx942", "sm_90"), for planning without one.
// Throws std::invalid_argument for a name that is neither gfx* nor sm_*.
v1::Device nominal_device(std::string_view architecture);

std::vector<std::string> family_names();

// Changes whenever a kernel header does.
const std::string& sources_digest();

int revision(std::string_view family);

// Whether kernels of this revision were found to give wrong results.
bool withdrawn(std::string_view family, int revision);

}  // namespace hone::kernels
