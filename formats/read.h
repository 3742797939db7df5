// Reads problems in any format, which it tells from the content.
#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <string>

#include "formats/problem_set.h"

namespace hone::formats {

// Values for the symbolic dimensions of ONNX models.
using Dimensions = std::map<std::string, int64_t>;

// Whatever is wrong with the input becomes a rejection in `problems`, a file with no problem in it
// included.
void read_stream(std::istream& stream, const std::string& name, ProblemSet& problems,
                 const Dimensions& dimensions = {});

// "-" is standard input.
void read_file(const std::string& path, ProblemSet& problems, const Dimensions& dimensions = {});

}  // namespace hone::formats
