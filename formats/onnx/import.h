// The convolutions, matrix products and rotary embeddings of an ONNX model.
#pragma once

#include "formats/problem_set.h"
#include "formats/read.h"
#include "formats/source.h"

namespace hone::formats {

// Throws std::invalid_argument where the whole file is malformed.
void read_onnx(Source& source, ProblemSet& problems, const Dimensions& dimensions);

}  // namespace hone::formats
