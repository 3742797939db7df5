#include "tests/tuner/toy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "gpu/devices.h"
#include "proto/problem.h"
#include "proto/tensors.h"

namespace hone::test {

const std::map<std::string_view, std::string_view>& embedded_files();

namespace {

constexpr int kToyWorkspaceBytes = 64;

constexpr const char* kFlaws =
    "enum Flaw { sound, truncates, dawdles, spills, rounds_to_tf32, sums_in_f16, drops_a_term, "
    "reads_past_the_row, wraps_positions, swallows_nan, writes_past_the_end, writes_padding, "
    "writes_before_an_input, overruns_scratch, leaves_state, skips_an_element, reads_scratch, "
    "varies, needs_more_alignment, breaks_in_place, crashes, hangs, does_not_compile, "
    "too_many_threads };\n";

std::string step_formula(const v1::EpilogueStep& step, int operand) {
  using Step = v1::EpilogueStep;
  const std::string alpha = fmt::format("float({})", step.alpha());
  const auto tensor = [&](const char* index) {
    return fmt::format("load(t.operand[{}], {}, kOut)", operand, index);
  };
  const std::map<Step::Op, std::string> formulas{
      {Step::BIAS, "x + " + tensor("channel")},
      {Step::ADD, "x + " + alpha + " * " + tensor("offset")},
      {Step::MUL, "x * " + tensor("offset")},
      {Step::SCALE, "x * " + alpha},
      {Step::LEAKY_RELU, "x > 0 ? x : x * " + alpha},
      {Step::CLIP, fmt::format("clip(x, {}, {})", step.has_min() ? step.min() : -1e30F,
                               step.has_max() ? step.max() : 1e30F)},
      {Step::RELU, "clip(x, 0, 1e30f)"},
      {Step::RELU6, "clip(x, 0, 6)"},
      {Step::SILU, "x / (1 + expf(-x))"},
      {Step::SIGMOID, "1 / (1 + expf(-x))"},
      {Step::TANH, "tanhf(x)"},
      {Step::GELU, "x / 2 * (1 + erff(x * 0.70710678f))"},
      {Step::GELU_TANH, "x / 2 * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x)))"},
      {Step::HARDSWISH, "x * clip(x + 3, 0, 6) / 6"},
      {Step::HARDSIGMOID, "clip(x + 3, 0, 6) / 6"}};
  return formulas.at(step.op());
}

std::string operation_constants(const v1::Problem& problem) {
  if (problem.has_gemm()) {
    const v1::Gemm& g = problem.gemm();
    return fmt::format(
        "#define GEMM\nconstexpr long long kChannelAxis = 2, kK = {}, kTransA = {}, kTransB = {}, "
        "kLda = {}, kLdb = {}, kStrideA = {}, kStrideB = {};\n",
        g.k(), g.trans_a(), g.trans_b(), g.lda(), g.ldb(), g.stride_a(), g.stride_b());
  }
  if (problem.has_conv()) {
    const v1::Conv& c = problem.conv();
    return fmt::format(
        "#define CONV\nconstexpr int kChannelAxis = 1, kGroups = {}, kStrideH = {}, kStrideW = {}, "
        "kDilationH = {}, kDilationW = {}, kPadTop = {}, kPadLeft = {};\n",
        c.groups(), c.stride(0), c.stride(1), c.dilation(0), c.dilation(1), c.padding(0),
        c.padding(1));
  }
  const v1::Rope& r = problem.rope();
  return fmt::format(
      "constexpr int kChannelAxis = 0, kRotary = {}, kTable = {}, kSeqAxis = {}, kFromStart = {}, "
      "kInterleaved = {};\n",
      r.rotary_dim(), r.max_positions(), r.layout() == v1::Rope::BSHD ? 1 : 2,
      r.positions() == v1::Rope::START, r.interleaved());
}

std::string toy_source(const v1::Problem& problem, bool on_gpu, const kernels::Choice& choice) {
  const std::vector<Tensor> all = tensors(problem);
  std::string source = on_gpu ? "#define ON_GPU\n" : "";
  source += "#define HONE_SHARED __device__ inline\n";
  source += embedded_files().at("tuner/device/numbers.h");
  source += kFlaws;
  const auto type = [](v1::DataType t) { return t == v1::F32 ? 0 : (t == v1::F16 ? 1 : 2); };
  source += fmt::format(
      "constexpr Flaw kFlaw = {};\n"
      "constexpr long long kAt = {}, kElements = {}, kWorkspaceBytes = {};\n"
      "constexpr auto kIn = hone::tuner::device::Type({}), kOut = hone::tuner::device::Type({});\n",
      choice.family, choice.config.at("at"), all.back().elements(), kToyWorkspaceBytes,
      type(problem.dtype()), type(problem.output_dtype()));
  for (const auto& [name, tensor] :
       {std::pair{"INPUT", all[0]}, {"WEIGHT", all[1]}, {"OUTPUT", all.back()}}) {
    source += fmt::format("#define {0}_EXTENTS {{{1}}}\n#define {0}_STRIDES {{{2}}}\n", name,
                          fmt::join(tensor.extents, ","), fmt::join(tensor.strides, ","));
  }
  source += operation_constants(problem) + "#define EPILOGUE";
  int operand = 0;
  for (const auto& step : problem.epilogue()) {
    source += fmt::format(" x = {};", step_formula(step, operand));
    operand += takes_tensor(step.op()) ? 1 : 0;
  }
  return source.append("\n").append(embedded_files().at("tests/tuner/toy.hip"));
}

v1::Plan toy_plan(const v1::Problem& problem, const v1::Device& device,
                  const kernels::Choice& choice) {
  const std::vector<Tensor> all = tensors(problem);
  v1::Plan plan;
  if (all.back().elements() == 0) return plan;
  const bool on_gpu = device.vendor() != v1::Device::EMULATOR;
  plan.set_source(toy_source(problem, on_gpu, choice));
  plan.set_scratch_bytes(kToyWorkspaceBytes);
  plan.set_state_bytes(kToyWorkspaceBytes);
  plan.set_alignment_bytes(problem.alignment_bytes());
  v1::Launch& launch = *plan.add_launches();
  launch.set_entry("toy");
  const auto set = [](v1::Dim3& dim, int x) {
    dim.set_x(x);
    dim.set_y(1);
    dim.set_z(1);
  };
  set(*launch.mutable_grid(), on_gpu ? 256 : 1);
  set(*launch.mutable_block(), choice.family == "too_many_threads" ? 2048 : 64);
  // Inputs that the problem does not have are given the first.
  for (size_t i = 0; i < 4; ++i)
    launch.add_arguments()->set_role(all[i + 1 < all.size() ? i : 0].role);
  for (const char* role : {"output", "scratch", "state"}) launch.add_arguments()->set_role(role);
  return plan;
}

}  // namespace

kernels::Choice toy(const std::string& flaw, int at) { return {flaw, {{"at", at}}}; }

tuner::Options toy_options(const std::string& device, std::vector<kernels::Choice> choices) {
  return {
      .device = device,
      .search = tuner::SearchOptions{},
      .space = {[list = std::move(choices)](const auto&, const auto&) { return list; }, toy_plan}};
}

v1::Problem problem_from(const std::string& text) {
  v1::Problem problem;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &problem)) << text;
  return canonical(problem);
}

void OnDevice::SetUp() try {
  gpu::select_devices(GetParam());
} catch (const gpu::Unavailable& error) {
  GTEST_SKIP() << error.what();
}

}  // namespace hone::test
