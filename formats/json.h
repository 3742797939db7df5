// Problems as proto3 JSON: one a line, a single object, or an array.
#pragma once

#include "formats/problem_set.h"
#include "formats/source.h"

namespace hone::formats {

void read_json(Source& source, ProblemSet& problems);

}  // namespace hone::formats
