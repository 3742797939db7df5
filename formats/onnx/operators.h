// One node as a problem. These throw Unsupported, UnboundSymbol or std::invalid_argument.
#pragma once

#include <stdexcept>

#include "formats/onnx/epilogue.h"

namespace hone::formats {

// The message is the symbol.
struct UnboundSymbol : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Product conv_product(const Graph& graph, const onnx::NodeProto& node);
Product gemm_product(const Graph& graph, const onnx::NodeProto& node);
Product matmul_product(const Graph& graph, const onnx::NodeProto& node);

// ONNX's own, or com.microsoft's.
v1::Problem rope_problem(const Graph& graph, const onnx::NodeProto& node);

}  // namespace hone::formats
