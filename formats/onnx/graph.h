// A model's main graph, with all that can be known of each value.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/read.h"

namespace hone::formats {

using Shape = std::vector<int64_t>;
using Numbers = std::vector<double>;

struct Value {
  // An onnx::TensorProto::DataType.
  int type = 0;
  std::optional<Shape> shape;
  // Without a shape: the operator behind which it was lost, or else the symbol that is not bound.
  std::string lost_at, unbound;
  // Does not depend on the model's inputs.
  bool constant = false;
  // The elements of a small constant, or of arithmetic on shapes.
  std::optional<Numbers> numbers;

  const onnx::NodeProto* producer = nullptr;
  // Indices of nodes, ascending. The graph's outputs count as one past the last node.
  std::set<int> users;
};

class Graph {
 public:
  // Shapes come from the file first and from inference second. `model` must outlive the graph.
  Graph(const onnx::ModelProto& model, Dimensions dimensions);

  [[nodiscard]] int size() const { return proto_.node_size(); }
  [[nodiscard]] const onnx::NodeProto& node(int index) const { return proto_.node(index); }

  // A value that is absent has nothing known of it.
  [[nodiscard]] const Value& value(const std::string& name) const;
  [[nodiscard]] const Value& input(const onnx::NodeProto& node, int index) const;

  // Those of the given dimensions that the model names.
  [[nodiscard]] const std::set<std::string>& bound_symbols() const { return bound_; }

 private:
  void describe(const onnx::ValueInfoProto& info, Value& value);
  void add_node(int index, int opset);
  void add_uses(const onnx::NodeProto& node, int user);

  const onnx::GraphProto& proto_;
  Dimensions dimensions_;
  std::set<std::string> bound_;
  std::unordered_map<std::string, Value> values_;
};

// The name that --dim gives to one dimension of a value: its symbol, or else "VALUE:AXIS".
std::string symbol_of(const onnx::ValueInfoProto& info, int axis);

// The operator's type, with its domain in front unless that is ONNX's own or com.microsoft.
std::string operator_of(const onnx::NodeProto& node);

bool has_input(const onnx::NodeProto& node, int index);

// An absent attribute reads as an empty one.
const onnx::AttributeProto& attribute(const onnx::NodeProto& node, std::string_view name);
int64_t int_attribute(const onnx::NodeProto& node, std::string_view name, int64_t absent);
float float_attribute(const onnx::NodeProto& node, std::string_view name, float absent);

// Saturates past the limit of an extent.
int64_t element_count(const Shape& shape);

}  // namespace hone::formats
