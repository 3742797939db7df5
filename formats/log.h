// Vendors' command lines and tuning rows, alone or among the other lines of a log or a script.
#pragma once

#include <string_view>

#include "formats/problem_set.h"
#include "formats/source.h"

namespace hone::formats {

void read_log(Source& source, ProblemSet& problems);

// Adds what one line holds to `reading`; nothing if it is no vendor's.
void read_log_line(std::string_view line, ProblemSet& problems, Reading& reading);

}  // namespace hone::formats
