// The kernels through the vendors' real compilers, which need no GPU.
#include <gmock/gmock.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>

#include "kernels/convolution.h"
#include "proto/json.h"
#include "tests/kernels/problems.h"
#include "tuner/tuner.h"

namespace hone::test {
namespace {

namespace fs = std::filesystem;

// Every ninth, a different ninth for each target; a sweep takes them all.
std::vector<v1::Problem> workload_sample(size_t first) {
  const size_t step = sweep_factor() > 1 ? 1 : 9;
  std::vector<v1::Problem> all;
  for (const char* name : {"small-shapes", "depthwise", "pointwise", "split-k", "transformer",
                           "dense-conv", "batched", "large-gemm"}) {
    const auto problems = problems_in("bench/workloads/" + std::string(name) + ".jsonl");
    all.insert(all.end(), problems.begin(), problems.end());
  }
  std::vector<v1::Problem> sample{
      problem_from(R"({"dtype":"BF16","rope":{"batch":2,"heads":32,"seq":7,"headDim":128,
                       "rotaryDim":64,"maxPositions":8192}})")};
  for (size_t i = first % step; i < all.size(); i += step) sample.push_back(all[i]);
  return sample;
}

// By the LLVM that hipRTC is built on.
std::string disassembly(const std::string& code_object) {
  const fs::path objdump =
      fs::path(std::getenv("HONE_HIPRTC")).parent_path().parent_path() / "bin/llvm-objdump";
  const fs::path file =
      fs::path(testing::TempDir()) / ("hone-" + std::to_string(getpid()) + ".hsaco");
  std::ofstream(file, std::ios::binary) << code_object;
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(
      popen(("'" + objdump.string() + "' -d '" + file.string() + "'").c_str(), "r"), pclose);
  std::string text;
  for (int c = 0; (c = std::fgetc(pipe.get())) != EOF;) text += static_cast<char>(c);
  fs::remove(file);
  return text;
}

// Products of a few rows are dot products, which a matrix instruction would not help.
bool wants_matrix_instructions(const v1::Problem& problem) {
  if (problem.dtype() == v1::F32 || problem.has_rope() || kernels::is_depthwise(problem)) {
    return false;
  }
  if (problem.has_gemm()) return problem.gemm().m() > 4;
  const ConvShape shape(problem.conv());
  return shape.batch * shape.out_h * shape.out_w > 4;
}

std::vector<v1::Record> best_guesses(const std::vector<v1::Problem>& problems,
                                     const v1::Device& device) {
  tuner::CrossCompiler compiler;
  std::vector<std::future<v1::Record>> pending;
  pending.reserve(problems.size());
  for (const v1::Problem& problem : problems) {
    pending.push_back(
        std::async(std::launch::async, [&] { return compiler.best_guess(problem, device); }));
  }
  std::vector<v1::Record> records;
  records.reserve(pending.size());
  for (auto& record : pending) records.push_back(record.get());
  return records;
}

class Amd : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (std::getenv("HONE_HIPRTC") != nullptr) return;
    ASSERT_EQ(std::getenv("CI"), nullptr) << "CI needs HONE_HIPRTC";
    GTEST_SKIP() << "HONE_HIPRTC does not name hipRTC 6.3";
  }

  static void expect_sound(const std::vector<v1::Problem>& problems) {
    const v1::Device device = kernels::nominal_device(GetParam());
    for (const v1::Record& record : best_guesses(problems, device)) {
      SCOPED_TRACE(to_json(record.problem()) + " " + record.winner().config());
      const kernels::Choice first = kernels::candidates(record.problem(), device).front();
      EXPECT_EQ(record.winner().config(), format_config(first.config));
      EXPECT_EQ(record.winner().resources().scratch_bytes(), 0);
      EXPECT_EQ(record.winner().resources().spilled_registers(), 0);
      if (wants_matrix_instructions(record.problem())) {
        const char* instruction = GetParam().starts_with("gfx9") ? "v_mfma_f32" : "v_wmma_f32";
        EXPECT_NE(disassembly(record.plan().code_object()).find(instruction), std::string::npos);
      }
    }
  }
};

TEST_P(Amd, FirstCandidatesCompileWithoutSpillsAndUseMatrixInstructions) {
  expect_sound(workload_sample(std::hash<std::string>()(GetParam())));
}

TEST_P(Amd, DeepF32PointwiseConvolutionsHaveAKernel) {
  expect_sound(
      {problem_from(R"({"dtype":"F32","conv":{"input":[1,2560,8,8],"weight":[1280,2560,1,1]}})"),
       problem_from(R"({"dtype":"F32","conv":{"input":[1,1536,7,7],"weight":[2048,1536,1,1]},
                        "epilogue":[{"op":"BIAS"}]})")});
}

INSTANTIATE_TEST_SUITE_P(For, Amd,
                         testing::Values("gfx90a", "gfx942", "gfx1100", "gfx1151", "gfx1201"),
                         [](const auto& info) { return info.param; });

class Nvidia : public testing::TestWithParam<std::string> {};

TEST_P(Nvidia, FirstCandidatesCompile) {
  try {
    const auto problems = workload_sample(std::hash<std::string>()(GetParam()));
    for (const v1::Record& record : best_guesses(problems, kernels::nominal_device(GetParam()))) {
      EXPECT_THAT(record.plan().code_object(), testing::StartsWith("\177ELF"));
      for (const v1::Candidate& tried : record.candidates()) {
        EXPECT_NE(tried.outcome(), v1::Candidate::COMPILE_FAILED) << tried.detail();
      }
    }
  } catch (const tuner::Unavailable& missing) {
    GTEST_SKIP() << missing.what();
  }
}

INSTANTIATE_TEST_SUITE_P(For, Nvidia, testing::Values("sm_80", "sm_90", "sm_120"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace hone::test
