// Folds the nodes that follow a convolution or a matrix product into its epilogue.
#pragma once

#include <set>
#include <string>

#include "formats/onnx/graph.h"
#include "hone/v1/problem.pb.h"

namespace hone::formats {

// A problem under construction, and its result as the graph sees it.
struct Product {
  v1::Problem problem;
  Shape shape;
  // The dimension of `shape` that a bias runs along.
  int channel_axis = 0;

  // Appends the step that adds `alpha` times `operand`, if there is one.
  bool add(const Value& operand, float alpha);
};

// `claimed` holds the nodes that take two tensors and are in some epilogue already.
void fold_epilogue(const Graph& graph, std::string name, Product& product, std::set<int>& claimed);

}  // namespace hone::formats
