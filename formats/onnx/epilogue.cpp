#include "formats/onnx/epilogue.h"

#include "formats/onnx/activation.h"
#include "formats/text.h"
#include "formats/vocabulary.h"
#include "proto/problem.h"

namespace hone::formats {
namespace {

// The shape that broadcasting gives an operand beside `product`; empty if it has a higher rank.
Shape aligned_shape(const Value& operand, const Product& product) {
  if (!operand.shape || operand.shape->size() > product.shape.size()) return {};
  Shape shape = *operand.shape;
  shape.insert(shape.begin(), product.shape.size() - shape.size(), 1);
  return shape;
}

bool is_per_channel(const Value& operand, const Product& product) {
  if (product.shape.empty() || product.channel_axis < 0) return false;
  Shape wanted(product.shape.size(), 1);
  wanted[product.channel_axis] = product.shape[product.channel_axis];
  return aligned_shape(operand, product) == wanted;
}

bool is_output_shaped(const Value& operand, const Product& product) {
  return !product.shape.empty() && aligned_shape(operand, product) == product.shape;
}

// Then a compiler folds a constant scale or shift of each channel into the weights and the bias.
bool absorbs_constants(const v1::Problem& problem) {
  return problem.constant_weights() &&
         (problem.epilogue().empty() ||
          (problem.epilogue_size() == 1 && problem.epilogue(0).op() == v1::EpilogueStep::BIAS));
}

bool fold_node(const Graph& graph, const onnx::NodeProto& node, const std::string& name,
               Product& product) {
  if (node.input().empty() || node.output_size() != 1) return false;
  const std::string op = operator_of(node);
  v1::Problem& problem = product.problem;
  const bool first = node.input(0) == name;
  if (one_of(op, {"Identity", "Dropout"})) return first && !has_input(node, 2);
  if (op == "BatchNormalization") {
    if (!first || product.channel_axis != 1 || !absorbs_constants(problem)) return false;
    if (problem.epilogue().empty()) append_step(problem, v1::EpilogueStep::BIAS);
    return true;
  }

  if (node.input_size() != 2 || node.input(0) == node.input(1)) return false;
  const Value& other = graph.input(node, first ? 1 : 0);
  if (one_of(op, {"Add", "Sum"})) return product.add(other, 1);
  if (op == "Sub") return first && product.add(other, -1);
  if (one_of(op, {"BiasGelu", "FastGelu"})) {
    if (!first || !product.add(other, 1)) return false;
    append_step(problem, op == "BiasGelu" ? v1::EpilogueStep::GELU : v1::EpilogueStep::GELU_TANH);
    return true;
  }
  if (op != "Mul") return false;
  if (other.constant && is_per_channel(other, product) && absorbs_constants(problem)) return true;
  if (!is_output_shaped(other, product)) return false;
  append_step(problem, v1::EpilogueStep::MUL);
  return true;
}

}  // namespace

bool Product::add(const Value& operand, float alpha) {
  const bool per_channel = is_per_channel(operand, *this);
  if (per_channel && operand.constant) {
    if (problem.epilogue().empty() || !absorbs_constants(problem))
      append_step(problem, v1::EpilogueStep::BIAS);
  } else if (is_output_shaped(operand, *this)) {
    append_step(problem, v1::EpilogueStep::ADD).set_alpha(alpha);
  } else if (per_channel && alpha == 1) {
    append_step(problem, v1::EpilogueStep::BIAS);
    problem.set_constant_weights(false);
  } else {
    return false;
  }
  return true;
}

void fold_epilogue(const Graph& graph, std::string name, Product& product, std::set<int>& claimed) {
  // One node can add two steps.
  while (product.problem.epilogue_size() + 2 <= kMaxEpilogueSteps) {
    if (auto fused = match_activation(graph, name)) {
      *product.problem.add_epilogue() = fused->step;
      name = std::move(fused->output);
      continue;
    }
    const std::set<int>& users = graph.value(name).users;
    if (users.size() != 1) return;
    const int user = *users.begin();
    if (user == graph.size() || claimed.contains(user) ||
        !fold_node(graph, graph.node(user), name, product))
      return;
    claimed.insert(user);
    name = graph.node(user).output(0);
  }
}

}  // namespace hone::formats
