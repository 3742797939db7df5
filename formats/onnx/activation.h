// Recognises an activation however it is spelled out, by evaluating it.
#pragma once

#include <optional>
#include <string>

#include "formats/onnx/graph.h"
#include "hone/v1/problem.pb.h"

namespace hone::formats {

// One step of an epilogue, and the value that results from it.
struct Fused {
  v1::EpilogueStep step;
  std::string output;
};

// The longest run of nodes that uses only `name` and scalar constants, hides no value that anything
// else needs, and computes one epilogue step that takes no tensor.
std::optional<Fused> match_activation(const Graph& graph, const std::string& name);

}  // namespace hone::formats
