#include "kernels/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "kernels/arithmetic.h"
#include "kernels/kernels.h"
#include "proto/digest.h"
#include "proto/tensors.h"

namespace hone::kernels {

const std::map<std::string_view, std::string_view>& embedded_files();

namespace {

const char* type_name(v1::DataType type) {
  return type == v1::F32 ? "float" : type == v1::F16 ? "f16" : "bf16";
}

std::string float_bits(float value) { return fmt::format("{:#x}", std::bit_cast<uint32_t>(value)); }

void append_step(const v1::EpilogueStep& step, int operand, std::vector<std::string>& steps) {
  using Step = v1::EpilogueStep;
  static const std::map<Step::Op, const char*> plain{{Step::SILU, "Silu"},
                                                     {Step::SIGMOID, "Sigmoid"},
                                                     {Step::TANH, "Tanh"},
                                                     {Step::GELU, "Gelu"},
                                                     {Step::GELU_TANH, "GeluTanh"},
                                                     {Step::HARDSWISH, "HardSwish"},
                                                     {Step::HARDSIGMOID, "HardSigmoid"}};
  const auto with_value = [&](const char* name, float value) {
    steps.push_back(fmt::format("{}<{}>", name, float_bits(value)));
  };
  switch (step.op()) {
    case Step::BIAS:
    case Step::ADD:
      steps.push_back(fmt::format("Add<{}, {}>", operand,
                                  float_bits(step.op() == Step::ADD ? step.alpha() : 1.F)));
      break;
    case Step::MUL:
      steps.push_back(fmt::format("Mul<{}>", operand));
      break;
    case Step::SCALE:
      with_value("Scale", step.alpha());
      break;
    case Step::LEAKY_RELU:
      with_value("LeakyRelu", step.alpha());
      break;
    case Step::CLIP:
      if (step.has_min()) with_value("AtLeast", step.min());
      if (step.has_max()) with_value("AtMost", step.max());
      break;
    case Step::RELU:
    case Step::RELU6:
      with_value("AtLeast", 0);
      if (step.op() == Step::RELU6) with_value("AtMost", 6);
      break;
    default:
      steps.emplace_back(plain.at(step.op()));
  }
}

std::string epilogue_type(const v1::Problem& problem) {
  std::vector<std::string> steps;
  int operand = 0;
  for (const auto& step : problem.epilogue()) {
    append_step(step, operand, steps);
    if (takes_tensor(step.op())) ++operand;
  }
  return fmt::format("Steps<{}>", fmt::join(steps, ", "));
}

std::string parameter_name(const v1::Argument& argument) {
  return argument.role() + (argument.has_tensor_map() ? "_map" : "_data");
}

const char* parameter_type(const v1::Argument& argument) {
  const std::string& role = argument.role();
  if (argument.has_tensor_map()) return "const __grid_constant__ TensorMap";
  if (role == "output") return "Cfg::Out*";
  if (role.starts_with("operand")) return "const Cfg::Out*";
  if (role == "positions") return "const i64*";
  if (role == "scratch") return "float*";
  return role == "state" ? "u32*" : "const Cfg::In*";
}

v1::Dim3 dim3(int64_t x, int64_t y) {
  v1::Dim3 dim;
  dim.set_x(static_cast<int>(x));
  dim.set_y(static_cast<int>(y));
  dim.set_z(1);
  return dim;
}

}  // namespace

Constants& Constants::flag(std::string_view name, bool value) {
  lines_.push_back(fmt::format("static constexpr bool {} = {};", name, value));
  return *this;
}

Constants& Constants::number(std::string_view name, int64_t value) {
  const bool fits = value == static_cast<int32_t>(value);
  lines_.push_back(fmt::format("static constexpr {} {} = {};", fits ? "int" : "i64", name, value));
  return *this;
}

Constants& Constants::alias(std::string_view name, std::string_view type) {
  lines_.push_back(fmt::format("using {} = {};", name, type));
  return *this;
}

Constants& Constants::nest(std::string_view name, const Constants& inner) {
  lines_.push_back(fmt::format("struct {} {{", name));
  for (const std::string& line : inner.lines_) lines_.push_back("  " + line);
  lines_.emplace_back("};");
  return *this;
}

std::string Constants::as_struct(std::string_view name) const {
  return fmt::format("{}\n", fmt::join(Constants().nest(name, *this).lines_, "\n"));
}

v1::Argument pointer_to(std::string_view role) {
  v1::Argument argument;
  argument.set_role(std::string(role));
  return argument;
}

PlanWriter::PlanWriter(const Task& task) : task_(task) {
  plan_.set_alignment_bytes(task.problem.alignment_bytes());
  include(task.target.header);
  constants_.alias("In", type_name(task.problem.dtype()))
      .alias("Out", type_name(task.problem.output_dtype()))
      .alias("Index", task.wide ? "i64" : "int")
      .alias("Epilogue", epilogue_type(task.problem))
      .set("operands", task.operands)
      .set("bias_mask", task.bias_mask)
      .set("constant_weights", task.problem.constant_weights())
      .set("wave_size", task.target.wave_size)
      .set("async_copy", task.target.async_copy);
}

void PlanWriter::include(std::string_view path) {
  if (std::find(included_.begin(), included_.end(), path) != included_.end()) return;
  included_.emplace_back(path);
  constexpr std::string_view directive = "#include \"";
  std::string own;
  for (std::string_view rest = embedded_files().at(path); !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (line.starts_with(directive)) {
      include(line.substr(directive.size(), line.rfind('"') - directive.size()));
    } else if (!line.starts_with("#pragma once")) {
      own += line;
    }
  }
  headers_ += own + "\n";
}

void PlanWriter::reserve(int64_t scratch_bytes, int64_t state_bytes) {
  plan_.set_scratch_bytes(scratch_bytes);
  plan_.set_state_bytes(state_bytes);
}

void PlanWriter::launch(const Entry& entry) {
  launch_helper(entry);
  const bool wide = task_.wide || entry.blocks * entry.threads > INT32_MAX;
  constants_.set("threads", entry.threads)
      .nest("Grid", Constants()
                        .alias("Unsigned", wide ? "u64" : "u32")
                        .set("blocks", entry.blocks)
                        .set("folded", plan_.launches().rbegin()->grid().y() > 1));
}

void PlanWriter::launch_helper(const Entry& entry) {
  const Target& target = task_.target;
  const int64_t widest = std::min(target.max_blocks, target.max_threads / entry.threads);
  const int64_t rows = ceil_div(entry.blocks, widest);
  v1::Launch& launch = *plan_.add_launches();
  launch.set_entry(entry.name);
  *launch.mutable_grid() = dim3(ceil_div(entry.blocks, rows), rows);
  *launch.mutable_block() = dim3(entry.threads, 1);
  launch.set_shared_bytes(static_cast<int>(entry.shared_bytes));
  if (entry.cluster > 1) launch.set_cluster_blocks(entry.cluster);
  launch.set_dependent_launch(target.dependent_launch);
  write_entry(entry, launch);
}

void PlanWriter::write_entry(const Entry& entry, v1::Launch& launch) {
  std::vector<std::string> parameters;
  const auto pass = [&](const v1::Argument& argument) -> std::string {
    if (argument.role().empty()) return "nullptr";
    *launch.add_arguments() = argument;
    parameters.push_back(fmt::format("{} {}", parameter_type(argument), parameter_name(argument)));
    return parameter_name(argument);
  };
  std::string inputs;
  for (const v1::Argument& input : entry.inputs) inputs += pass(input) + ", ";
  const std::string output = pass(pointer_to("output"));
  std::vector<std::string> operands(task_.operands);
  for (int i = 0; i < task_.operands; ++i) {
    operands[i] = pass(pointer_to(fmt::format("operand{}", i)));
  }
  const std::string scratch = pass(pointer_to(plan_.scratch_bytes() > 0 ? "scratch" : ""));
  const std::string state = pass(pointer_to(plan_.state_bytes() > 0 ? "state" : ""));
  entries_ += fmt::format(
      "\nextern \"C\" __global__ void __launch_bounds__({}, {}) {}(\n    {}) {{\n"
      "  {}({}Destination<Cfg>{{{}, {{{}}}, {}, {}}});\n}}\n",
      entry.threads, entry.resident, entry.name, fmt::join(parameters, ",\n    "), entry.function,
      inputs, output, fmt::join(operands, ", "), scratch, state);
}

v1::Plan PlanWriter::finish() {
  plan_.set_source(fmt::format("{}using namespace hone::device;\n\n{}{}", headers_,
                               constants_.as_struct("Cfg"), entries_));
  return plan_;
}

const std::string& sources_digest() {
  static const std::string value = [] {
    std::string all;
    for (const auto& file : embedded_files()) all += file.second;
    return digest(all);
  }();
  return value;
}

}  // namespace hone::kernels
