// MIGraphX's problem cache, flat or nested by device.
#pragma once

#include "formats/problem_set.h"
#include "formats/source.h"

namespace hone::formats {

// Throws std::invalid_argument where the whole file is malformed.
void read_migraphx(Source& source, ProblemSet& problems);

}  // namespace hone::formats
