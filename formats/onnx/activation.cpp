#include "formats/onnx/activation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "formats/text.h"

namespace hone::formats {
namespace {

using Step = v1::EpilogueStep;

constexpr int kMaxActivationNodes = 16;
// Around every bend of the known activations, and far enough out to meet any bound.
constexpr std::array kProbes{-1e30, -1e4, -50.0, -7.0, -4.0, -3.1, -2.7, -2.0,
                             -1.3,  -0.6, -0.1,  0.0,  0.2,  0.7,  1.0,  1.6,
                             2.3,   2.9,  3.4,   5.0,  6.5,  50.0, 1e4,  1e30};
using Curve = std::array<double, kProbes.size()>;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

double activation(Step::Op op, double x) {
  switch (op) {
    case Step::RELU:
      return std::max(x, 0.0);
    case Step::RELU6:
      return std::clamp(x, 0.0, 6.0);
    case Step::SILU:
      return x * logistic(x);
    case Step::SIGMOID:
      return logistic(x);
    case Step::TANH:
      return std::tanh(x);
    case Step::GELU:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Step::GELU_TANH:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Step::HARDSWISH:
      return x * activation(Step::HARDSIGMOID, x);
    default:
      return std::clamp(x / 6 + 0.5, 0.0, 1.0);
  }
}

std::optional<double> scalar_of(const Value& value) {
  if (!value.numbers || value.numbers->size() != 1) return std::nullopt;
  return value.numbers->front();
}

// Attributes before opset 11, inputs since. NaN where a bound is not a known constant.
std::pair<double, double> clip_bounds(const Graph& graph, const onnx::NodeProto& node) {
  const auto bound = [&](int input, const char* name, float absent) {
    return has_input(node, input) ? scalar_of(graph.input(node, input)).value_or(NAN)
                                  : float_attribute(node, name, absent);
  };
  return {bound(1, "min", -INFINITY), bound(2, "max", INFINITY)};
}

// NaN for an operator that is not known here.
double evaluate(const Graph& graph, const onnx::NodeProto& node, const std::string& op,
                const Numbers& in) {
  const double x = in[0];
  if (op == "Clip") {
    const auto [low, high] = clip_bounds(graph, node);
    return low <= high ? std::clamp(x, low, high) : NAN;
  }
  if (in.size() == 2) {
    if (op == "Add") return x + in[1];
    if (op == "Sub") return x - in[1];
    if (op == "Mul") return x * in[1];
    if (op == "Div") return x / in[1];
    if (op == "Pow") return std::pow(x, in[1]);
    if (op == "Min") return std::min(x, in[1]);
    if (op == "Max") return std::max(x, in[1]);
  }
  if (in.size() != 1) return NAN;
  if (op == "Neg") return -x;
  if (op == "Exp") return std::exp(x);
  if (op == "Erf") return std::erf(x);
  if (op == "Reciprocal") return 1 / x;
  if (op == "Relu") return activation(Step::RELU, x);
  if (op == "Tanh") return activation(Step::TANH, x);
  if (op == "Sigmoid") return logistic(x);
  if (op == "HardSwish") return activation(Step::HARDSWISH, x);
  if (op == "FastGelu") return activation(Step::GELU_TANH, x);
  if (op == "Gelu")
    return activation(attribute(node, "approximate").s() == "tanh" ? Step::GELU_TANH : Step::GELU,
                      x);
  if (op == "Swish") return x * logistic(float_attribute(node, "alpha", 1) * x);
  if (op == "QuickGelu") return x * logistic(float_attribute(node, "alpha", 1.702F) * x);
  if (op == "HardSigmoid") {
    return std::clamp(
        float_attribute(node, "alpha", 0.2F) * x + float_attribute(node, "beta", 0.5F), 0.0, 1.0);
  }
  return NAN;
}

std::optional<Curve> curve_of(const Graph& graph, const onnx::NodeProto& node,
                              const std::map<std::string, Curve>& curves) {
  const std::string op = operator_of(node);
  Curve curve{};
  for (size_t probe = 0; probe < curve.size(); ++probe) {
    Numbers in;
    for (int i = 0; i < (op == "Clip" ? 1 : node.input_size()); ++i) {
      const auto found = curves.find(node.input(i));
      in.push_back(found != curves.end() ? found->second[probe]
                                         : scalar_of(graph.input(node, i)).value_or(NAN));
      if (std::isnan(in.back())) return std::nullopt;
    }
    curve[probe] = in.empty() ? NAN : evaluate(graph, node, op, in);
    if (std::isnan(curve[probe])) return std::nullopt;
  }
  return curve;
}

// A model's constants, such as the square root of 2, are only as exact as its type.
std::optional<Step::Op> nearest_activation(const Curve& curve, int type) {
  double least = type == onnx::TensorProto::BFLOAT16 ? 4e-3 : 5e-4;
  if (type == onnx::TensorProto::FLOAT) least = 3e-5;
  std::optional<Step::Op> nearest;
  for (const Step::Op op : {Step::RELU, Step::RELU6, Step::SILU, Step::SIGMOID, Step::TANH,
                            Step::GELU, Step::GELU_TANH, Step::HARDSWISH, Step::HARDSIGMOID}) {
    double error = 0;
    for (size_t probe = 0; probe < curve.size(); ++probe) {
      const double wanted = activation(op, kProbes[probe]);
      error = std::max(error, std::abs(curve[probe] - wanted) / std::max(std::abs(wanted), 1.0));
    }
    if (error < least) {
      least = error;
      nearest = op;
    }
  }
  return nearest;
}

// The steps that carry a number of their own are each a single node.
std::optional<Step> parametric_step(const Graph& graph, const onnx::NodeProto& node,
                                    const std::string& name) {
  const std::string op = operator_of(node);
  const bool first = has_input(node, 0) && node.input(0) == name;
  const auto factor = scalar_of(graph.input(node, first ? 1 : 0));
  Step step;
  if (op == "LeakyRelu") {
    step.set_op(Step::LEAKY_RELU);
    step.set_alpha(float_attribute(node, "alpha", 0.01F));
  } else if (op == "Clip" && first) {
    const auto [low, high] = clip_bounds(graph, node);
    if (!(low <= high)) return std::nullopt;
    step.set_op(Step::CLIP);
    step.set_min(static_cast<float>(low));
    step.set_max(static_cast<float>(high));
  } else if (factor && (op == "Mul" || (op == "Div" && first))) {
    step.set_op(Step::SCALE);
    step.set_alpha(static_cast<float>(op == "Mul" ? *factor : 1 / *factor));
  } else {
    return std::nullopt;
  }
  return std::isfinite(step.alpha()) ? std::optional(step) : std::nullopt;
}

}  // namespace

std::optional<Fused> match_activation(const Graph& graph, const std::string& name) {
  std::map<std::string, Curve> curves{{name, kProbes}};
  std::set<int> waiting = graph.value(name).users;
  std::optional<Fused> longest;
  for (int taken = 0; taken < kMaxActivationNodes && !waiting.empty(); ++taken) {
    const int index = waiting.extract(waiting.begin()).value();
    if (index == graph.size() || graph.node(index).output_size() != 1) break;
    const onnx::NodeProto& node = graph.node(index);
    // With no other node waiting, this one's output is all that later nodes can see.
    const bool closed = waiting.empty();
    if (closed && taken == 0) {
      if (const auto step = parametric_step(graph, node, name)) longest = {*step, node.output(0)};
    }
    const auto curve = curve_of(graph, node, curves);
    if (!curve) break;
    if (const auto op =
            closed ? nearest_activation(*curve, graph.value(name).type) : std::nullopt) {
      longest = {{}, node.output(0)};
      longest->step.set_op(*op);
    }
    curves[node.output(0)] = *curve;
    const std::set<int>& users = graph.value(node.output(0)).users;
    waiting.insert(users.begin(), users.end());
  }
  return longest;
}

}  // namespace hone::formats
