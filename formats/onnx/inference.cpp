#include "formats/onnx/inference.h"

#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>

#include "formats/onnx/constants.h"
#include "formats/text.h"

namespace hone::formats {
namespace {

// Given a newer opset than its own, the library silently applies its older rules. Up to this opset
// an operator's shape rule changed only with a new input or attribute, which the older schema
// refuses. Nothing is known of later ones.
constexpr int kNewestUnderstoodOpset = 24;

// Their first output is like their first input, in every opset and domain that has them.
bool keeps_shape(const std::string& op) {
  // clang-format off
  return one_of(op, {"Relu", "Clip", "Sigmoid", "Tanh", "HardSwish", "Swish", "Mish", "Gelu",
                     "FastGelu", "BiasGelu", "QuickGelu", "BatchNormalization",
                     "GroupNormalization", "LayerNormalization", "RMSNormalization",
                     "SimplifiedLayerNormalization", "SkipLayerNormalization",
                     "SkipSimplifiedLayerNormalization", "RotaryEmbedding"});
  // clang-format on
}

// Respells a node for an older schema where that leaves its shapes as they are.
onnx::NodeProto respelled(onnx::NodeProto node, int opset, int library_opset) {
  node.clear_domain();
  if (opset <= library_opset) return node;
  // From opset 18 every reduction takes its axes as ReduceSum long has.
  if (node.op_type().starts_with("Reduce") && opset >= 18) node.set_op_type("ReduceSum");
  const auto changes_nothing = [&](const onnx::AttributeProto& given) {
    const std::string& name = given.name();
    const auto& ints = given.ints();
    return one_of(name, {"saturate", "round_mode", "antialias"}) ||
           (name == "num_outputs" && library_opset < 18) ||
           (name == "keep_aspect_ratio_policy" && given.s() == "stretch") ||
           (name == "dilations" && std::count(ints.begin(), ints.end(), 1) == ints.size());
  };
  auto& attributes = *node.mutable_attribute();
  attributes.erase(std::remove_if(attributes.begin(), attributes.end(), changes_nothing),
                   attributes.end());
  return node;
}

// The library divides by these, and indexes by ranks that it takes on trust.
bool safe_to_infer(const onnx::NodeProto& node, const std::vector<const Value*>& inputs) {
  const auto& strides = attribute(node, "strides").ints();
  const auto has_graph = [](const onnx::AttributeProto& given) { return given.has_g(); };
  if (std::any_of(strides.begin(), strides.end(), [](int64_t stride) { return stride < 1; }) ||
      std::any_of(node.attribute().begin(), node.attribute().end(), has_graph)) {
    return false;
  }
  for (int i = 0; i < node.input_size(); ++i) {
    if (has_input(node, i) && (!inputs[i]->shape || inputs[i]->type == 0)) return false;
  }
  const bool convolves = one_of(node.op_type(), {"Conv", "ConvTranspose"});
  return !convolves || (has_input(node, 0) && has_input(node, 1) &&
                        inputs[0]->shape->size() == inputs[1]->shape->size());
}

void declare_input(const std::string& name, const Value& value, onnx::GraphProto& graph) {
  onnx::ValueInfoProto& info = *graph.add_input();
  info.set_name(name);
  auto& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(value.type);
  auto& shape = *type.mutable_shape();
  for (const int64_t extent : *value.shape) shape.add_dim()->set_dim_value(extent);

  const bool real = value.type == onnx::TensorProto::FLOAT;
  if (!value.numbers || !(real || value.type == onnx::TensorProto::INT64)) return;
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(value.type);
  tensor.mutable_dims()->Add(value.shape->begin(), value.shape->end());
  for (const double number : *value.numbers) {
    real ? tensor.add_float_data(static_cast<float>(number))
         : tensor.add_int64_data(to_integer(number));
  }
}

Value inferred_value(const onnx::ValueInfoProto& info) {
  const auto& tensor = info.type().tensor_type();
  Shape shape;
  for (const auto& dimension : tensor.shape().dim()) {
    shape.push_back(dimension.has_dim_value() ? dimension.dim_value() : -1);
  }
  Value value{.type = tensor.elem_type()};
  if (tensor.has_shape() && plausible(shape)) value.shape = std::move(shape);
  return value;
}

}  // namespace

std::vector<Value> infer_outputs(const onnx::NodeProto& node,
                                 const std::vector<const Value*>& inputs, int opset) {
  if (inputs.empty()) return {};
  if (keeps_shape(operator_of(node))) return {{.type = inputs[0]->type, .shape = inputs[0]->shape}};
  const int library_opset =
      onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
  if (opset > std::max(library_opset, kNewestUnderstoodOpset) ||
      !one_of(node.domain(), {"", "ai.onnx"}) || !safe_to_infer(node, inputs)) {
    return {};
  }
  onnx::GraphProto alone;
  *alone.add_node() = respelled(node, opset, library_opset);
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(alone.node(0).op_type(), opset);
  if (schema == nullptr) return {};
  std::set<std::string> declared{""};
  for (int i = 0; i < node.input_size(); ++i) {
    if (declared.insert(node.input(i)).second) declare_input(node.input(i), *inputs[i], alone);
  }
  try {
    schema->Verify(alone.node(0));
    onnx::shape_inference::InferShapes(&alone, {{"", opset}});
  } catch (const std::exception&) {
    return {};
  }
  std::vector<Value> outputs(node.output_size());
  for (const auto& info : alone.value_info()) {
    const auto place = std::find(node.output().begin(), node.output().end(), info.name());
    if (place != node.output().end()) outputs[place - node.output().begin()] = inferred_value(info);
  }
  // The library takes a Reshape at its word, though a tracing exporter may have baked in a size
  // that --dim contradicts.
  if (node.op_type() == "Reshape" && outputs[0].shape &&
      element_count(*outputs[0].shape) != element_count(*inputs[0]->shape)) {
    return {};
  }
  return outputs;
}

}  // namespace hone::formats
