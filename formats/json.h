// Problems as proto3 JSON: one a line, a single object, or an array.
#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "formats/problem_set.h"
#include "formats/source.h"

namespace hone::formats {

void read_json(Source& source, ProblemSet& problems);

// On one line, with no line end.
std::string to_json(const google::protobuf::Message& message);

}  // namespace hone::formats
