// The ONNX library's shape inference, a node at a time and only where it can be trusted.
#pragma once

#include <vector>

#include "formats/onnx/graph.h"

namespace hone::formats {

// The types and shapes of the node's first few outputs; none where they cannot be known.
std::vector<Value> infer_outputs(const onnx::NodeProto& node,
                                 const std::vector<const Value*>& inputs, int opset);

}  // namespace hone::formats
