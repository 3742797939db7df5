// What verification must accept, and what it must catch.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/tuner/toy.h"

namespace hone::test {
namespace {

using testing::HasSubstr;

class Verify : public OnDevice {
 protected:
  std::vector<v1::Candidate> verify(const std::string& problem,
                                    const std::vector<kernels::Choice>& choices) {
    if (!tuner_) tuner_.emplace(toy_options(GetParam()));
    return tuner_->verify(problem_from(problem), tuner_->devices().front(), choices);
  }

  void expect_right(const std::string& problem, const std::string& flaw = "sound") {
    const v1::Candidate result = verify(problem, {toy(flaw)}).front();
    EXPECT_EQ(result.outcome(), v1::Candidate::VERIFIED) << problem << "\n" << result.detail();
  }

  void expect_wrong(const std::string& problem, const kernels::Choice& choice,
                    const std::string& detail) {
    const v1::Candidate result = verify(problem, {choice}).front();
    EXPECT_EQ(result.outcome(), v1::Candidate::WRONG_ANSWER) << choice.family << " " << problem;
    EXPECT_THAT(result.detail(), HasSubstr(detail)) << choice.family << " " << problem;
  }

 private:
  std::optional<tuner::Tuner> tuner_;
};

std::string random_operation(std::mt19937& random, int round) {
  const auto pick = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  if (round % 2 == 0) {
    return fmt::format(
        "gemm {{ m: {} n: {} k: {} trans_a: {} trans_b: {} batch: {} lda: 50 ldc: {} {} }}",
        pick(1, 20), pick(1, 40), pick(0, 50), pick(0, 1), pick(0, 1), pick(1, 3), pick(40, 43),
        pick(0, 1) == 0 ? "stride_b: 0" : "");
  }
  const int groups = pick(1, 3);
  const int channels = pick(1, 5);
  return fmt::format(
      "conv {{ input: [{},{},{},{}] weight: [{},{},{},{}] groups: {} stride: [{},{}] "
      "dilation: [{},{}] padding: [{},{},{},{}] layout: {} }}",
      pick(1, 2), groups * channels, pick(5, 9), pick(5, 9), groups * pick(1, 6), channels,
      pick(1, 3), pick(1, 3), groups, pick(1, 2), pick(1, 2), pick(1, 2), pick(1, 2), pick(0, 2),
      pick(0, 2), pick(0, 2), pick(0, 2), pick(1, 2));
}

TEST_P(Verify, AcceptsSoundKernelsWithEveryEpilogue) {
  const std::vector<std::string> steps{
      "op: BIAS",      "op: ADD alpha: -0.7", "op: MUL",        "op: SCALE alpha: 30",
      "op: RELU",      "op: LEAKY_RELU",      "op: RELU6",      "op: CLIP min: -0.3 max: 1.1",
      "op: SILU",      "op: SIGMOID",         "op: TANH",       "op: GELU",
      "op: GELU_TANH", "op: HARDSWISH",       "op: HARDSIGMOID"};
  std::mt19937 random(1);
  for (int i = 0; i < std::ssize(steps); ++i) {
    // An f32 output hides the least.
    expect_right(
        fmt::format("dtype: {} output_dtype: {} alignment_bytes: {} {} "
                    "epilogue {{ {} }} epilogue {{ {} }}",
                    1 + i % 3, i < 8 ? 0 : 1, 4 << i % 3, random_operation(random, i),
                    steps[random() % 4], steps[i]));
  }
}

TEST_P(Verify, AcceptsAnOutputLargeEnoughForTheTiledReference) {
  expect_right(fmt::format("dtype: F16 gemm {{ m: {0} n: {0} k: 70 }}", on_gpu() ? 1027 : 35));
}

TEST_P(Verify, JudgesRotaryEmbedding) {
  const std::string shape = "dtype: F16 rope { batch: 3 heads: 2 seq: 5 head_dim: 12 ";
  expect_right(shape + "max_positions: 9 rotary_dim: 8 }");
  expect_right(shape + "max_positions: 9 positions: START layout: BSHD interleaved: true }");
  expect_right(shape + "positions: GATHERED layout: BSHD }");
  expect_wrong(shape + "max_positions: 9 }", toy("wraps_positions"), "want nan");
}

TEST_P(Verify, AllowsForArithmeticOnlyAsTheProblemDoes) {
  expect_right("dtype: F32 gemm { m: 8 n: 8 k: 20000 }", "truncates");
  const std::string shallow = "dtype: F32 gemm { m: 32 n: 32 k: 200 }";
  expect_right(shallow + " allow_tf32: true", "rounds_to_tf32");
  expect_wrong(shallow, toy("rounds_to_tf32"), "launch 1, random data");
  expect_wrong("dtype: F16 gemm { m: 32 n: 32 k: 200 }", toy("sums_in_f16"), "elements differ");
  expect_wrong(shallow, toy("varies"), "not the same bits");
  expect_right(shallow + " allow_atomics: true", "varies");
}

TEST_P(Verify, SeesOneTermDroppedFromFiftyThousand) {
  for (const int at : {0, 31'337, 49'999}) {
    expect_wrong("dtype: BF16 gemm { m: 1 n: 1 k: 50000 } epilogue { op: RELU6 }",
                 toy("drops_a_term", at), "1 of 1 elements differ");
  }
  expect_wrong(
      "dtype: BF16 conv { input: [1,5000,3,3] weight: [4,5000,3,3] } epilogue { op: TANH }",
      toy("drops_a_term", 20'000), "exact data");
}

TEST_P(Verify, NamesEachKindOfMistake) {
  const std::string problem =
      "dtype: F16 gemm { m: 5 n: 6 k: 7 lda: 8 ldc: 8 } epilogue { op: ADD } epilogue { op: RELU }";
  const std::vector<std::pair<kernels::Choice, std::string>> cases{
      {toy("skips_an_element", 15), "(1 never written); first output[0,2,3]: got nothing, want "},
      {toy("writes_padding", 14), "output[0,1,6]: got 0, want untouched padding"},
      {toy("writes_past_the_end"), "outside the 76 bytes of output: 1 16-bit words from offset 76"},
      {toy("writes_before_an_input"), "wrote to an input"},
      {toy("overruns_scratch"), "wrote outside the 64 bytes of scratch"},
      {toy("leaves_state"), "did not zero again the 64 bytes of state"},
      {toy("reads_scratch"), "launch 3"},
      {toy("reads_past_the_row"), "got nan"},
      {toy("swallows_nan"), "got 0, want nan"},
      {toy("needs_more_alignment", 32), "aligned to 16"},
      {toy("breaks_in_place"), "in place over operand0"}};
  for (const auto& [choice, detail] : cases) expect_wrong(problem, choice, detail);
}

TEST_P(Verify, DoesNotBlameAKernelForTheDamageBeforeIt) {
  const auto results = verify("dtype: F32 gemm { m: 4 n: 4 k: 4 }",
                              {toy("writes_before_an_input"), toy("sound"), toy("truncates")});
  EXPECT_EQ(results[0].outcome(), v1::Candidate::WRONG_ANSWER);
  EXPECT_EQ(results[1].outcome(), v1::Candidate::VERIFIED);
  EXPECT_EQ(results[2].outcome(), v1::Candidate::VERIFIED);
}

HONE_TEST_ON_DEVICES(Verify);

}  // namespace
}  // namespace hone::test
