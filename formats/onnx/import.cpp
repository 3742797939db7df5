#include "formats/onnx/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "formats/onnx/operators.h"
#include "formats/text.h"

namespace hone::formats {
namespace {

bool is_tunable(const std::string& op) {
  return one_of(op, {"Conv", "Gemm", "MatMul", "RotaryEmbedding"});
}

// Why a relative of the tunable operators is skipped; empty for any other operator.
std::string skip_reason(const std::string& op) {
  if (op == "ConvTranspose") return "transposed convolution";
  if (one_of(op, {"ConvInteger", "QLinearConv", "MatMulInteger", "QLinearMatMul", "QGemm",
                  "MatMulNBits"})) {
    return "quantised operator";
  }
  const bool related = holds(op, "Conv") || holds(op, "MatMul") || holds(op, "Gemm") ||
                       holds(op, "Attention") || one_of(op, {"Einsum", "LSTM", "GRU", "RNN"});
  return related ? "the ONNX operator " + excerpt(op) : "";
}

void skip_nested(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, bool nested,
                 Reading& reading) {
  for (const onnx::NodeProto& node : nodes) {
    if (nested && is_tunable(operator_of(node)))
      reading.skip("operator inside a branch, loop or function");
    for (const auto& part : node.attribute()) skip_nested(part.g().node(), true, reading);
  }
}

// Labels travel in protobuf strings, which must be UTF-8; ONNX does not check its names.
std::string label_of(const onnx::NodeProto& node) {
  constexpr size_t kMaxLabelBytes = 200;
  const std::string& name = node.name().empty() ? node.output(0) : node.name();
  const bool usable =
      name.size() <= kMaxLabelBytes && std::all_of(name.begin(), name.end(), isascii);
  return usable ? name : excerpt(name);
}

v1::Problem node_problem(const Graph& graph, const onnx::NodeProto& node, std::set<int>& claimed) {
  if (node.op_type() == "RotaryEmbedding") return rope_problem(graph, node);
  auto* const convert = node.op_type() == "Conv"   ? conv_product
                        : node.op_type() == "Gemm" ? gemm_product
                                                   : matmul_product;
  Product product = convert(graph, node);
  fold_epilogue(graph, node.output(0), product, claimed);
  return product.problem;
}

void import_graph(const Graph& graph, int64_t samples, ProblemSet& problems) {
  // Backwards, so that a sum of two products goes to the later one, when the earlier is at hand.
  std::set<int> claimed;
  std::set<std::string> unbound;
  std::vector<std::pair<v1::Problem, Reading>> found;
  for (int index = graph.size() - 1; index >= 0; --index) {
    const onnx::NodeProto& node = graph.node(index);
    const std::string op = operator_of(node);
    if (node.output().empty() || (!is_tunable(op) && skip_reason(op).empty())) continue;
    v1::Problem problem;
    try {
      Reading reading = ProblemSet::attempt([&](Reading&) {
        if (!is_tunable(op)) throw Unsupported(skip_reason(op));
        problem = node_problem(graph, node, claimed);
      });
      problem.set_label(label_of(node));
      found.emplace_back(std::move(problem), std::move(reading));
    } catch (const UnboundSymbol& symbol) {
      unbound.insert(excerpt(symbol.what()));
    }
  }
  std::reverse(found.begin(), found.end());
  for (auto& item : found) {
    const v1::Problem& problem = item.first;
    Reading& reading = item.second;
    if (problem.operation_case() != v1::Problem::OPERATION_NOT_SET) {
      reading = ProblemSet::attempt([&](Reading& added) { problems.add(problem, added, samples); });
    }
    if (!reading.error.empty())
      reading.error = fmt::format("node {}: {}", problem.label(), reading.error);
    problems.record(reading);
  }
  for (const std::string& symbol : unbound) {
    problems.reject(
        fmt::format("the dimension '{0}' is symbolic: bind it with --dim {0}=SIZE", symbol));
  }
}

// The first input that is not a weight and has a leading dimension, which is taken for the batch.
const onnx::ValueInfoProto* batch_input(const onnx::GraphProto& graph) {
  std::set<std::string_view> weights;
  for (const auto& tensor : graph.initializer()) weights.insert(tensor.name());
  for (const auto& input : graph.input()) {
    if (!weights.contains(input.name()) && input.type().tensor_type().shape().dim_size() > 0)
      return &input;
  }
  return nullptr;
}

}  // namespace

void read_onnx(Source& source, ProblemSet& problems, const Dimensions& dimensions) {
  onnx::ModelProto model;
  if (!model.ParseFromString(source.rest(std::numeric_limits<int>::max())) || !model.has_graph()) {
    throw std::invalid_argument("not a whole ONNX model: is the file cut short?");
  }
  Reading remarks;
  skip_nested(model.graph().node(), false, remarks);
  for (const auto& function : model.functions()) skip_nested(function.node(), true, remarks);

  // Where the batch is a symbol, binding it gives the exact shapes; otherwise they are scaled.
  const onnx::ValueInfoProto* input = batch_input(model.graph());
  const std::string symbol = input == nullptr ? "" : symbol_of(*input, 0);
  std::vector<Dimensions> bindings;
  int64_t samples = kBatchApplied;
  if (!symbol.empty()) {
    for (const int batch : problems.rewrite().batches)
      bindings.emplace_back(dimensions)[symbol] = batch;
  } else if (input != nullptr) {
    samples = std::max<int64_t>(input->type().tensor_type().shape().dim(0).dim_value(), 1);
  }
  if (bindings.empty()) bindings.push_back(dimensions);

  for (const Dimensions& binding : bindings) {
    const Graph graph(model, binding);
    import_graph(graph, samples, problems);
    if (&binding != &bindings.front()) continue;
    for (const auto& [name, size] : dimensions) {
      if (!graph.bound_symbols().contains(name)) {
        remarks.notices.push_back(
            fmt::format("ignored: --dim {}, which a model lacks", excerpt(name)));
      }
    }
  }
  problems.record(remarks);
}

}  // namespace hone::formats
