// The elements of small tensors: the bounds of a Clip, or the shape computed for a Reshape.
#pragma once

#include <vector>

#include "formats/onnx/graph.h"

namespace hone::formats {

// Whether a shape is within what arithmetic on it can bear.
bool plausible(const Shape& shape);

// Sets the type and shape and, where the file holds them and they are few, the elements.
void read_constant(const onnx::TensorProto& tensor, Value& value);

// Sets the elements of a node's first output, where they follow from what is known.
void fold_constant(const onnx::NodeProto& node, const std::vector<const Value*>& inputs,
                   Value& output);

// Saturates: "to the end" in a Slice is the greatest int64, which a double rounds out of range.
int64_t to_integer(double number);

}  // namespace hone::formats
