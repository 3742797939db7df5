// Whole searches, through real workers.
#include <gmock/gmock.h>

#include <future>

#include "proto/digest.h"
#include "tests/tuner/toy.h"

namespace hone::test {
namespace {

using namespace std::chrono_literals;
using Outcomes = std::map<std::string, v1::Candidate::Outcome>;
using testing::HasSubstr;

tuner::Request request_for(const tuner::Tuner& tuner,
                           const std::string& problem = "dtype: F16 gemm { m: 6 n: 9 k: 40 }") {
  return {.problem = problem_from(problem), .device = tuner.devices().front()};
}

Outcomes outcomes_of(const v1::Record& record) {
  Outcomes outcomes;
  for (const auto& candidate : record.candidates()) {
    outcomes[candidate.family()] = candidate.outcome();
  }
  return outcomes;
}

class Tune : public OnDevice {};

TEST_P(Tune, AWrongButFastestCandidateLoses) {
  tuner::Tuner tuner(toy_options(GetParam(), {toy("drops_a_term", 3), toy("dawdles", 20)}));
  const v1::Record record = tuner.tune(request_for(tuner));
  EXPECT_EQ(outcomes_of(record), (Outcomes{{"drops_a_term", v1::Candidate::WRONG_ANSWER},
                                           {"dawdles", v1::Candidate::TIMED}}));
  EXPECT_EQ(record.winner().family(), "dawdles");
  EXPECT_GT(record.winner().timing().time_us(), 0);
  EXPECT_EQ(record.effort(), v1::STANDARD);
  EXPECT_FALSE(record.cut_short());
  EXPECT_EQ(record.plan().code_digest(), digest(record.plan().code_object()));
  EXPECT_EQ(record.plan().source_digest(), digest(record.plan().source()));
  EXPECT_EQ(record.provenance().compiler(), tuner.provenance(record.device()).compiler());
}

TEST_P(Tune, EachFailureCostsOneCandidate) {
  tuner::Options options =
      toy_options(GetParam(), {toy("crashes"), toy("hangs"), toy("sound"), toy("does_not_compile"),
                               toy("too_many_threads")});
  options.run_timeout = 2s;
  tuner::Tuner tuner(options);
  const v1::Record record = tuner.tune(request_for(tuner));
  EXPECT_EQ(outcomes_of(record), (Outcomes{{"crashes", v1::Candidate::CRASHED},
                                           {"hangs", v1::Candidate::TIMED_OUT},
                                           {"does_not_compile", v1::Candidate::COMPILE_FAILED},
                                           {"too_many_threads", v1::Candidate::OVER_RESOURCES},
                                           {"sound", v1::Candidate::TIMED}}));
  for (const auto& candidate : record.candidates()) {
    EXPECT_EQ(candidate.detail().empty(), candidate.family() == "sound") << candidate.family();
  }
}

TEST_P(Tune, RemeasuresAndRunsStoredPlans) {
  tuner::Tuner tuner(toy_options(GetParam(), {toy("sound")}));
  tuner::Request request =
      request_for(tuner, "dtype: BF16 gemm { m: 2 n: 2 k: 2 lda: 3 ldc: 5 } epilogue { op: BIAS }");
  request.timing_mode = v1::ALL_WARM;
  const v1::Record record = tuner.tune(request);
  v1::Record misfiled = record;
  misfiled.mutable_problem()->mutable_gemm()->set_trans_b(true);
  const auto results = tuner.remeasure({record, misfiled, record});
  EXPECT_EQ(results[0].outcome(), v1::Candidate::TIMED);
  EXPECT_GT(results[0].timing().samples(), 1);
  EXPECT_EQ(results[1].outcome(), v1::Candidate::WRONG_ANSWER);
  EXPECT_FALSE(results[1].has_timing());
  EXPECT_GT(results[2].timing().serial_us(), 0);

  tuner::HostInputs inputs{{{"input", {1, 2, 3, 4}}, {"weight", {5, 6, 7, 8}}}};
  EXPECT_THROW(tuner.run(record, inputs), std::invalid_argument);
  inputs.tensors["operand0"] = {0.5, -1};
  EXPECT_THAT(tuner.run(record, inputs), testing::ElementsAre(19.5, 21, 43.5, 49));
}

TEST_P(Tune, OutOfMemoryFailsOneProblem) {
  tuner::Tuner tuner(toy_options(GetParam(), {toy("sound")}));
  EXPECT_THROW(tuner.tune(request_for(tuner, "dtype: F32 gemm { m: 500000 n: 500000 k: 1 }")),
               tuner::OutOfMemory);
  EXPECT_EQ(tuner.tune(request_for(tuner)).winner().outcome(), v1::Candidate::TIMED);
}

HONE_TEST_ON_DEVICES(Tune);

// All the same code, so that any number of them cost the runner one.
std::vector<kernels::Choice> sound_toys(int count) {
  std::vector<kernels::Choice> choices;
  choices.reserve(count);
  for (int i = 0; i < count; ++i) choices.push_back(toy("sound", i));
  return choices;
}

TEST(Search, EffortDecidesWhatIsTried) {
  tuner::Tuner tuner(toy_options("cpu", sound_toys(6)));
  tuner::Request request = request_for(tuner);
  const auto tried = [&] {
    const v1::Record record = tuner.tune(request);
    std::multiset<std::string> configs;
    for (const auto& candidate : record.candidates()) configs.insert(candidate.config());
    return configs;
  };
  request.search = {.first_round = 1, .rounds = 0, .rounds_for_long_kernels = 0};
  request.hints.resize(2);
  request.hints[0].set_family("sound");
  request.hints[0].set_config("at=4");
  EXPECT_THAT(tried(), testing::ElementsAre("at=0", "at=4"));
  request.hints.clear();
  request.search = {.first_round = 1, .later_round = 2};
  EXPECT_THAT(tried(), testing::IsSupersetOf({"at=0", "at=1", "at=2"}));
  request.effort = v1::EXHAUSTIVE;
  EXPECT_EQ(tried().size(), 6);
}

TEST(Search, RunsIdenticalKernelsOnce) {
  kernels::Choice twin = toy("sound");
  twin.config["unused"] = 1;
  tuner::Tuner tuner(toy_options("cpu", {toy("sound"), twin}));
  const v1::Record record = tuner.tune(request_for(tuner));
  ASSERT_EQ(record.candidates_size(), 2);
  EXPECT_THAT((std::array{record.candidates(0).outcome(), record.candidates(1).outcome()}),
              testing::UnorderedElementsAre(v1::Candidate::TIMED, v1::Candidate::DUPLICATE));
}

TEST(Search, BestGuessIsTheFirstThatVerifies) {
  tuner::Tuner tuner(toy_options(
      "cpu", {toy("skips_an_element"), toy("truncates"), toy("sound"), toy("dawdles")}));
  tuner::Request request = request_for(tuner);
  request.effort = v1::BEST_GUESS;
  const v1::Record record = tuner.tune(request);
  EXPECT_EQ(record.winner().family(), "truncates");
  EXPECT_EQ(record.winner().outcome(), v1::Candidate::VERIFIED);
  EXPECT_FALSE(record.winner().has_timing());
  EXPECT_FALSE(outcomes_of(record).contains("dawdles"));
}

TEST(Search, ASpentBudgetGivesTheBestSoFar) {
  std::vector<kernels::Choice> choices = sound_toys(200);
  choices[0] = toy("does_not_compile");
  tuner::Tuner tuner(toy_options("cpu", choices));
  tuner::Request request = request_for(tuner);
  request.effort = v1::EXHAUSTIVE;
  request.budget = 1ms;
  const v1::Record record = tuner.tune(request);
  EXPECT_TRUE(record.cut_short());
  EXPECT_EQ(record.winner().outcome(), v1::Candidate::TIMED);
}

TEST(Search, CancellationFreesTheDevice) {
  tuner::Options options = toy_options("cpu", {toy("sound"), toy("hangs")});
  options.run_timeout = 1h;
  options.compilers = 1;
  tuner::Tuner tuner(options);
  tuner::Request request = request_for(tuner);
  std::stop_source source;
  request.stop = source.get_token();
  request.progress = [&](const tuner::Progress& progress) {
    EXPECT_EQ(progress.tried, 1);
    EXPECT_EQ(progress.planned, 2);
    source.request_stop();
  };
  EXPECT_THROW(tuner.tune(request), tuner::Cancelled);
  EXPECT_EQ(tuner.verify(request.problem, request.device, {toy("sound")}).front().outcome(),
            v1::Candidate::VERIFIED);
}

TEST(Search, DropsAFamilyThatKeepsCrashing) {
  std::vector<kernels::Choice> choices{toy("sound")};
  for (int i = 0; i < 12; ++i) choices.push_back(toy("crashes", i));
  choices.push_back(toy("truncates"));
  tuner::Options options = toy_options("cpu", choices);
  options.compilers = 1;
  tuner::Tuner tuner(options);
  const v1::Record record = tuner.tune(request_for(tuner));
  // Three crashes, and perhaps one that was already waiting for the runner.
  EXPECT_THAT(record.candidates_size(), testing::AnyOf(5, 6));
  EXPECT_EQ(outcomes_of(record).at("truncates"), v1::Candidate::TIMED);
}

TEST(Search, SaysWhyNothingWorked) {
  tuner::Tuner tuner(toy_options("cpu", {toy("does_not_compile"), toy("leaves_state")}));
  try {
    tuner.tune(request_for(tuner));
    FAIL();
  } catch (const tuner::NoKernel& error) {
    EXPECT_THAT(error.what(), HasSubstr("did not zero again"));
    EXPECT_EQ(error.candidates.size(), 2);
  }
  EXPECT_THAT(
      [&] {
        tuner.tune(request_for(tuner, "dtype: F16 gemm { m: 1 n: 1 k: 1 } max_workspace_bytes: 8"));
      },
      testing::ThrowsMessage<tuner::NoKernel>(HasSubstr("128 bytes of workspace")));
}

TEST(Search, AnEmptyOutputNeedsNoKernel) {
  tuner::Tuner tuner(toy_options("cpu", {toy("sound")}));
  const v1::Record record = tuner.tune(request_for(tuner, "dtype: F32 gemm { m: 0 n: 4 k: 0 }"));
  EXPECT_TRUE(record.plan().launches().empty());
  EXPECT_FALSE(record.provenance().compiler().empty());
  EXPECT_EQ(tuner.remeasure({record}).front().outcome(), v1::Candidate::VERIFIED);
  EXPECT_TRUE(tuner.run(record, {{{"input", {}}, {"weight", {}}}}).empty());
}

TEST(Search, ServesSeveralCallersAtOnce) {
  tuner::Tuner tuner(toy_options("cpu", {toy("sound"), toy("skips_an_element")}));
  std::vector<std::future<v1::Record>> records;
  for (const char* m : {"1", "2", "2", "3"}) {
    const auto request =
        request_for(tuner, std::string("dtype: F32 gemm { n: 3 k: 5 m: ") + m + "}");
    records.push_back(
        std::async(std::launch::async, [&tuner, request] { return tuner.tune(request); }));
  }
  for (auto& record : records) EXPECT_EQ(record.get().winner().family(), "sound");
}

TEST(Search, RefusesADeviceThatItDoesNotHave) {
  EXPECT_THROW(tuner::Tuner({.device = "abacus"}), std::invalid_argument);
  EXPECT_THROW(tuner::Tuner({.device = "999"}), tuner::Unavailable);
  const tuner::Tuner tuner({.device = "cpu"});
  EXPECT_THROW(std::ignore = tuner.provenance(kernels::nominal_device("gfx942")),
               tuner::Unavailable);
}

class CrossCompile : public testing::TestWithParam<std::string> {};

TEST_P(CrossCompile, TakesAKernelThatSpillsOnlyForWantOfAnother) {
  const v1::Device device = kernels::nominal_device(GetParam());
  const auto best_guess = [&](const std::vector<kernels::Choice>& choices) {
    return tuner::CrossCompiler(toy_options("", choices))
        .best_guess(problem_from("dtype: F32 gemm { m: 4 n: 4 k: 4 }"), device);
  };
  try {
    EXPECT_EQ(outcomes_of(best_guess({toy("spills", 900), toy("sound")})),
              (Outcomes{{"spills", v1::Candidate::OVER_RESOURCES},
                        {"sound", v1::Candidate::OUTCOME_UNSPECIFIED}}));
  } catch (const tuner::Unavailable& error) {
    GTEST_SKIP() << error.what();
  }
  const v1::Record record = best_guess({toy("spills", 3000), toy("spills", 900)});
  EXPECT_EQ(record.winner().config(), "at=900");
  EXPECT_GT(record.winner().resources().scratch_bytes(), 0);
  EXPECT_FALSE(record.plan().code_object().empty());
}

INSTANTIATE_TEST_SUITE_P(For, CrossCompile, testing::Values("gfx90a", "sm_90"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace hone::test
