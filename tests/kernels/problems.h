// Problems for the kernel tests: from files, and drawn at random.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "hone/v1/problem.pb.h"

namespace hone::test {

using Random = std::mt19937_64;

// Canonical. `path` is from the project's root.
std::vector<v1::Problem> problems_in(const std::string& path);
v1::Problem problem_from(const std::string& json);

enum class Kind { kDepthwise, kPointwise, kDense, kGemm, kRope };

// Canonical. About half are aligned well enough for the widest loads and for tensor maps. Extents
// grow with `scale`; 1 suits the emulator.
v1::Problem random_problem(Random& random, Kind kind, int scale);

// A long sweep sets HONE_SWEEP to multiply the number of problems, and HONE_SEED for other ones.
int sweep_factor();
Random seeded(uint64_t stream);

}  // namespace hone::test
