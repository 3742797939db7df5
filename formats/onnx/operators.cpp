#include "formats/onnx/operators.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/problem_set.h"
#include "formats/text.h"
#include "formats/vocabulary.h"
#include "proto/problem.h"
#include "proto/tensors.h"

namespace hone::formats {
namespace {

const Shape& shape_of(const Value& value) {
  if (value.shape) return *value.shape;
  if (!value.unbound.empty()) throw UnboundSymbol(value.unbound);
  if (value.lost_at.empty()) throw Unsupported("unknown shape: an input of the model has none");
  throw Unsupported("unknown shape: the file records none, and none follows from " + value.lost_at);
}

v1::DataType type_of(const Value& value) {
  const std::string& name = onnx::TensorProto::DataType_Name(value.type);
  return data_type_named(name.empty() ? fmt::format("number {}", value.type) : name);
}

v1::Problem product_problem(const Graph& graph, const onnx::NodeProto& node) {
  if (!has_input(node, 0) || !has_input(node, 1)) throw std::invalid_argument("needs two inputs");
  const auto dequantised = [&](int index) {
    const onnx::NodeProto* producer = graph.input(node, index).producer;
    return producer != nullptr && producer->op_type() == "DequantizeLinear";
  };
  if (dequantised(0) && dequantised(1)) throw Unsupported("quantised operator");
  // First, since a value whose shape was lost has often lost its type too.
  shape_of(graph.input(node, 0));
  v1::Problem problem;
  problem.set_dtype(type_of(graph.input(node, 0)));
  problem.set_constant_weights(graph.input(node, 1).constant);
  return problem;
}

// A 1-D convolution is a 2-D one of height 1, so `usual` stands in for the height's values.
std::vector<int> per_axis(const onnx::NodeProto& node, const char* name, int axes, int sides,
                          int usual) {
  const auto& given = attribute(node, name).ints();
  if (!given.empty() && given.size() != axes * sides) {
    throw std::invalid_argument(
        fmt::format("{} has {} values, not {}", name, given.size(), axes * sides));
  }
  std::vector<int> values(2 * sides, usual);
  for (int i = 0; i < given.size(); ++i) values[axes == 2 ? i : 2 * i + 1] = narrowed(given[i]);
  return values;
}

void apply_auto_pad(const std::string& mode, v1::Conv& conv) {
  if (one_of(mode, {"", "NOTSET"})) return;
  if (!one_of(mode, {"VALID", "SAME_UPPER", "SAME_LOWER"})) {
    throw std::invalid_argument(fmt::format("auto_pad '{}' is unknown", excerpt(mode)));
  }
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t extent = conv.input(2 + axis);
    const int64_t stride = std::max(conv.stride(axis), 1);
    const int64_t reach = conv.dilation(axis) * (int64_t{conv.weight(2 + axis)} - 1) + 1;
    const int64_t needed = ((extent + stride - 1) / stride - 1) * stride + reach - extent;
    const int total = mode == "VALID" ? 0 : std::max(narrowed(needed), 0);
    const int before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    conv.set_padding(axis, before);
    conv.set_padding(axis + 2, total - before);
  }
}

void require_same_depth(int64_t a, int64_t b) {
  if (a != b) throw std::invalid_argument(fmt::format("the inner extents {} and {} differ", a, b));
}

}  // namespace

Product conv_product(const Graph& graph, const onnx::NodeProto& node) {
  Product product{.problem = product_problem(graph, node), .channel_axis = 1};
  Shape input = shape_of(graph.input(node, 0));
  Shape weight = shape_of(graph.input(node, 1));
  const int axes = static_cast<int>(input.size()) - 2;
  if (axes < 1 || weight.size() != input.size())
    throw std::invalid_argument("the ranks do not fit");
  if (axes > 2) throw Unsupported("3-D convolution");
  input.insert(input.begin() + 2, 2 - axes, 1);
  weight.insert(weight.begin() + 2, 2 - axes, 1);

  v1::Conv& conv = *product.problem.mutable_conv();
  for (const int64_t extent : input) conv.add_input(narrowed(extent));
  for (const int64_t extent : weight) conv.add_weight(narrowed(extent));
  for (const int stride : per_axis(node, "strides", axes, 1, 1)) conv.add_stride(stride);
  for (const int dilation : per_axis(node, "dilations", axes, 1, 1)) conv.add_dilation(dilation);
  for (const int pad : per_axis(node, "pads", axes, 2, 0)) conv.add_padding(pad);
  conv.set_groups(narrowed(int_attribute(node, "group", 1)));
  apply_auto_pad(attribute(node, "auto_pad").s(), conv);

  product.shape = tensors(canonical(product.problem)).back().extents;
  if (axes == 1) product.shape.erase(product.shape.begin() + 2);
  if (has_input(node, 2)) {
    append_step(product.problem, v1::EpilogueStep::BIAS);
    if (!graph.input(node, 2).constant) product.problem.set_constant_weights(false);
  }
  return product;
}

Product gemm_product(const Graph& graph, const onnx::NodeProto& node) {
  Product product{.problem = product_problem(graph, node), .channel_axis = 1};
  const Shape& a = shape_of(graph.input(node, 0));
  const Shape& b = shape_of(graph.input(node, 1));
  if (a.size() != 2 || b.size() != 2) throw std::invalid_argument("takes two matrices");
  v1::Gemm& gemm = *product.problem.mutable_gemm();
  gemm.set_trans_a(int_attribute(node, "transA", 0) != 0);
  gemm.set_trans_b(int_attribute(node, "transB", 0) != 0);
  gemm.set_m(narrowed(a[gemm.trans_a() ? 1 : 0]));
  gemm.set_k(narrowed(a[gemm.trans_a() ? 0 : 1]));
  gemm.set_n(narrowed(b[gemm.trans_b() ? 0 : 1]));
  require_same_depth(gemm.k(), b[gemm.trans_b() ? 1 : 0]);
  product.shape = {gemm.m(), gemm.n()};

  if (const float alpha = float_attribute(node, "alpha", 1); alpha != 1) {
    append_step(product.problem, v1::EpilogueStep::SCALE).set_alpha(alpha);
  }
  const float beta = float_attribute(node, "beta", 1);
  if (has_input(node, 2) && beta != 0) {
    const Value& c = graph.input(node, 2);
    shape_of(c);
    if (!product.add(c, beta))
      throw Unsupported("Gemm whose C is neither a row nor a whole matrix");
  }
  return product;
}

Product matmul_product(const Graph& graph, const onnx::NodeProto& node) {
  Product product{.problem = product_problem(graph, node)};
  Shape a = shape_of(graph.input(node, 0));
  Shape b = shape_of(graph.input(node, 1));
  if (a.empty() || b.empty()) throw std::invalid_argument("takes no scalars");
  const bool row = a.size() == 1;
  const bool column = b.size() == 1;
  if (column) b.push_back(1);
  const size_t rank = std::max(a.size(), b.size());
  a.insert(a.begin(), rank - a.size(), 1);
  b.insert(b.begin(), rank - b.size(), 1);
  require_same_depth(a[rank - 1], b[rank - 2]);
  for (size_t axis = 0; axis + 2 < rank; ++axis)
    product.shape.push_back(a[axis] == 1 ? b[axis] : a[axis]);
  if (!row) product.shape.push_back(a[rank - 2]);
  if (!column) product.shape.push_back(b[rank - 1]);
  product.channel_axis = column ? -1 : static_cast<int>(product.shape.size()) - 1;

  // Matrices of A that share one B are just more rows.
  int64_t batch_rank = static_cast<int64_t>(rank) - 2;
  while (batch_rank > 0 && b[batch_rank - 1] == 1) --batch_rank;
  const Shape a_batch(a.begin(), a.begin() + batch_rank);
  const Shape b_batch(b.begin(), b.begin() + batch_rank);
  v1::Gemm& gemm = *product.problem.mutable_gemm();
  gemm.set_m(narrowed(element_count({a.begin() + batch_rank, a.end() - 1})));
  gemm.set_n(narrowed(b[rank - 1]));
  gemm.set_k(narrowed(a[rank - 1]));
  gemm.set_batch(narrowed(element_count(b_batch)));
  if (a_batch != b_batch) {
    if (element_count(a_batch) != 1) throw Unsupported("MatMul that broadcasts part of its batch");
    gemm.set_stride_a(0);
  }
  return product;
}

v1::Problem rope_problem(const Graph& graph, const onnx::NodeProto& node) {
  const bool microsoft = node.domain() == "com.microsoft";
  const int positions = microsoft ? 1 : 3;
  if (int_attribute(node, "is_packed_batching", 0) != 0)
    throw Unsupported("packed rotary embedding");
  if (float_attribute(node, "scale", 1) != 1) throw Unsupported("scaled rotary embedding");
  const Shape& x = shape_of(graph.input(node, 0));
  const Shape& table = shape_of(graph.input(node, microsoft ? 2 : 1));
  const bool gathered = !has_input(node, positions);
  if (x.size() < 3 || x.size() > 4 || table.size() != (gathered ? 3 : 2)) {
    throw std::invalid_argument("the ranks do not fit");
  }

  v1::Problem problem;
  problem.set_dtype(type_of(graph.input(node, 0)));
  v1::Rope& rope = *problem.mutable_rope();
  rope.set_batch(narrowed(x[0]));
  rope.set_interleaved(int_attribute(node, "interleaved", 0) != 0);
  rope.set_rotary_dim(narrowed(int_attribute(node, "rotary_embedding_dim", 0)));
  rope.set_layout(x.size() == 4 ? v1::Rope::BHSD : v1::Rope::BSHD);
  rope.set_seq(narrowed(x[x.size() - 2]));
  int64_t heads = x.size() == 4 ? x[1] : int_attribute(node, "num_heads", 0);
  if (heads == 0 && rope.rotary_dim() == 0 && table.back() > 0)
    heads = x.back() / (2 * table.back());
  if (heads < 1 || (x.size() == 3 && x.back() % heads != 0)) {
    throw std::invalid_argument("num_heads does not divide the hidden size");
  }
  rope.set_heads(narrowed(heads));
  rope.set_head_dim(narrowed(x.size() == 4 ? x.back() : x.back() / heads));
  if (gathered) {
    rope.set_positions(v1::Rope::GATHERED);
  } else {
    rope.set_max_positions(narrowed(table[0]));
    const bool offset = shape_of(graph.input(node, positions)).size() < 2;
    rope.set_positions(offset ? v1::Rope::START : v1::Rope::PER_TOKEN);
  }
  if (canonical(problem).rope().rotary_dim() != 2 * table.back()) {
    throw Unsupported("rotary embedding whose tables are not half the rotary dimension wide");
  }
  return problem;
}

}  // namespace hone::formats
