#include "formats/onnx/graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/onnx/constants.h"
#include "formats/onnx/inference.h"
#include "formats/text.h"
#include "proto/problem.h"

namespace hone::formats {
namespace {

int standard_opset(const onnx::ModelProto& model) {
  for (const auto& opset : model.opset_import()) {
    if (one_of(opset.domain(), {"", "ai.onnx"})) return narrowed(opset.version());
  }
  return 0;
}

}  // namespace

Graph::Graph(const onnx::ModelProto& model, Dimensions dimensions)
    : proto_(model.graph()), dimensions_(std::move(dimensions)) {
  for (const auto& info : proto_.value_info()) describe(info, values_[info.name()]);
  for (const auto& info : proto_.output()) {
    describe(info, values_[info.name()]);
    values_[info.name()].users.insert(size());
  }
  for (const auto& info : proto_.input()) describe(info, values_[info.name()]);
  for (const auto& tensor : proto_.initializer()) read_constant(tensor, values_[tensor.name()]);
  const int opset = standard_opset(model);
  for (int index = 0; index < size(); ++index) add_node(index, opset);
}

const Value& Graph::value(const std::string& name) const {
  static const Value kAbsent;
  const auto found = values_.find(name);
  return name.empty() || found == values_.end() ? kAbsent : found->second;
}

const Value& Graph::input(const onnx::NodeProto& node, int index) const {
  return value(has_input(node, index) ? node.input(index) : "");
}

void Graph::describe(const onnx::ValueInfoProto& info, Value& value) {
  const auto& tensor = info.type().tensor_type();
  value.type = tensor.elem_type();
  if (!tensor.has_shape()) return;
  Shape shape;
  for (int axis = 0; axis < tensor.shape().dim_size(); ++axis) {
    const std::string symbol = symbol_of(info, axis);
    if (symbol.empty()) {
      shape.push_back(tensor.shape().dim(axis).dim_value());
    } else if (const auto found = dimensions_.find(symbol); found != dimensions_.end()) {
      shape.push_back(found->second);
      bound_.insert(symbol);
    } else {
      value.unbound = symbol;
      return;
    }
  }
  if (plausible(shape)) value.shape = std::move(shape);
}

void Graph::add_node(int index, int opset) {
  const onnx::NodeProto& proto = node(index);
  add_uses(proto, index);
  std::vector<const Value*> inputs;
  const Value* shapeless = nullptr;
  bool constant = proto.input_size() > 0;
  for (int i = 0; i < proto.input_size(); ++i) {
    inputs.push_back(&input(proto, i));
    if (!has_input(proto, i)) continue;
    // The second input of CastLike lends only its type.
    if (i == 0 || proto.op_type() != "CastLike") constant &= inputs.back()->constant;
    if (!inputs.back()->shape && shapeless == nullptr) shapeless = inputs.back();
  }

  std::vector<Value> inferred;
  const auto unknown = [&](const std::string& name) { return !name.empty() && !value(name).shape; };
  if (std::any_of(proto.output().begin(), proto.output().end(), unknown)) {
    inferred = infer_outputs(proto, inputs, opset);
  }
  inferred.resize(proto.output_size());
  for (int i = 0; i < proto.output_size(); ++i) {
    if (proto.output(i).empty()) continue;
    Value& output = values_[proto.output(i)];
    // This also rules out a cycle.
    if (output.producer != nullptr || (!output.users.empty() && *output.users.begin() <= index)) {
      throw std::invalid_argument(fmt::format(
          "the value '{}' is made twice, or used before it is made", excerpt(proto.output(i))));
    }
    output.producer = &proto;
    output.constant = constant;
    if (output.type == 0) output.type = inferred[i].type;
    if (!output.shape) output.shape = std::move(inferred[i].shape);
    if (shapeless != nullptr) {
      output.unbound = shapeless->unbound;
      output.lost_at = shapeless->lost_at;
    } else {
      output.unbound.clear();
      output.lost_at = fmt::format("{} of opset {}", excerpt(operator_of(proto)), opset);
    }
    if (i == 0) fold_constant(proto, inputs, output);
  }
}

// A branch or a loop's body may use the values around it.
void Graph::add_uses(const onnx::NodeProto& node, int user) {
  for (const std::string& name : node.input()) values_[name].users.insert(user);
  for (const auto& part : node.attribute()) {
    for (const auto& inner : part.g().node()) add_uses(inner, user);
    for (const auto& output : part.g().output()) values_[output.name()].users.insert(user);
  }
}

std::string symbol_of(const onnx::ValueInfoProto& info, int axis) {
  const auto& dimension = info.type().tensor_type().shape().dim(axis);
  if (dimension.has_dim_value() && dimension.dim_value() >= 0) return "";
  return dimension.dim_param().empty() ? fmt::format("{}:{}", info.name(), axis)
                                       : dimension.dim_param();
}

std::string operator_of(const onnx::NodeProto& node) {
  if (one_of(node.domain(), {"", "ai.onnx", "com.microsoft"})) return node.op_type();
  return node.domain() + "." + node.op_type();
}

bool has_input(const onnx::NodeProto& node, int index) {
  return index < node.input_size() && !node.input(index).empty();
}

const onnx::AttributeProto& attribute(const onnx::NodeProto& node, std::string_view name) {
  for (const auto& candidate : node.attribute()) {
    if (candidate.name() == name) return candidate;
  }
  return onnx::AttributeProto::default_instance();
}

int64_t int_attribute(const onnx::NodeProto& node, std::string_view name, int64_t absent) {
  const auto& found = attribute(node, name);
  return found.has_name() ? found.i() : absent;
}

float float_attribute(const onnx::NodeProto& node, std::string_view name, float absent) {
  const auto& found = attribute(node, name);
  return found.has_name() ? found.f() : absent;
}

int64_t element_count(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t extent : shape) {
    product = std::min(product * std::min(extent, kMaxExtent + 1), kMaxExtent + 1);
  }
  return product;
}

}  // namespace hone::formats
