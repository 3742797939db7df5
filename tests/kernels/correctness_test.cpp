// Real kernels against the tuner's reference, on the emulator and on a GPU where there is one.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <set>
#include <thread>

#include "proto/json.h"
#include "tests/kernels/problems.h"
#include "tuner/tuner.h"

namespace hone::test {
namespace {

using kernels::Choice;
using Picker = std::function<std::vector<Choice>(const std::vector<Choice>&, Random&)>;

// The best guess of each family, and so many others of each from anywhere in its space.
Picker from_each_family(size_t others) {
  return [others](const std::vector<Choice>& all, Random& random) {
    std::map<std::string, std::vector<Choice>> families;
    for (const Choice& choice : all) families[choice.family].push_back(choice);
    std::vector<Choice> picked;
    for (const auto& [name, own] : families) {
      picked.push_back(own.front());
      std::sample(own.begin() + 1, own.end(), std::back_inserter(picked), others, random);
    }
    return picked;
  };
}

// Choices that between them give every knob of every family each of its values.
std::vector<Choice> every_value(const std::vector<Choice>& all, Random& /*random*/) {
  std::set<std::tuple<std::string, std::string, int>> seen;
  const auto news = [&](const Choice& choice) {
    return std::count_if(choice.config.begin(), choice.config.end(), [&](const auto& knob) {
      return !seen.contains({choice.family, knob.first, knob.second});
    });
  };
  std::vector<Choice> picked;
  while (true) {
    const auto best =
        std::max_element(all.begin(), all.end(),
                         [&](const Choice& a, const Choice& b) { return news(a) < news(b); });
    if (news(*best) == 0) return picked;
    for (const auto& [knob, value] : best->config) seen.insert({best->family, knob, value});
    picked.push_back(*best);
  }
}

class Kernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      tuner_.emplace(tuner::Options{.device = GetParam()});
    } catch (const tuner::Unavailable& missing) {
      if (!on_gpu()) throw;
      GTEST_SKIP() << missing.what();
    }
  }

  static bool on_gpu() { return GetParam() == "gpu"; }

  void check(const std::vector<v1::Problem>& problems, const Picker& pick) {
    std::atomic<size_t> next = 0;
    std::atomic<int> verified = 0;
    const auto work = [&] {
      for (size_t i = next++; i < problems.size(); i = next++) {
        Random random = seeded(i);
        const v1::Device& device = tuner_->devices().front();
        const auto choices = pick(kernels::candidates(problems[i], device), random);
        EXPECT_FALSE(choices.empty()) << to_json(problems[i]);
        for (const v1::Candidate& tried : tuner_->verify(problems[i], device, choices)) {
          const auto outcome = tried.outcome();
          verified += outcome == v1::Candidate::VERIFIED ? 1 : 0;
          // Whether a large cluster can be placed is the hardware's to say.
          EXPECT_TRUE(outcome == v1::Candidate::VERIFIED || outcome == v1::Candidate::DUPLICATE ||
                      (on_gpu() && outcome == v1::Candidate::OVER_RESOURCES))
              << to_json(problems[i]) << '\n'
              << tried.family() << ' ' << tried.config() << '\n'
              << v1::Candidate::Outcome_Name(outcome) << ": " << tried.detail().substr(0, 600);
        }
      }
    };
    std::vector<std::jthread> threads(tuner_->concurrency());
    for (std::jthread& thread : threads) thread = std::jthread(work);
    threads.clear();
    EXPECT_GE(verified, problems.size());
    std::cout << verified << " kernels verified\n";
  }

  void check_random(Kind kind, int count) {
    Random random = seeded(std::hash<std::string>()(GetParam()) + static_cast<int>(kind));
    std::vector<v1::Problem> problems((on_gpu() ? 3 : 1) * count * sweep_factor());
    for (v1::Problem& problem : problems) problem = random_problem(random, kind, on_gpu() ? 3 : 1);
    check(problems, from_each_family(2));
  }

  std::optional<tuner::Tuner> tuner_;
};

TEST_P(Kernels, AwkwardCases) {
  check(problems_in("tests/cases/awkward.jsonl"), from_each_family(on_gpu() ? 2 : 0));
}

TEST_P(Kernels, RandomDepthwise) { check_random(Kind::kDepthwise, 8); }
TEST_P(Kernels, RandomPointwise) { check_random(Kind::kPointwise, 3); }
TEST_P(Kernels, RandomDenseConvolutions) { check_random(Kind::kDense, 3); }
TEST_P(Kernels, RandomGemm) { check_random(Kind::kGemm, 4); }
TEST_P(Kernels, RandomRope) { check_random(Kind::kRope, 3); }

std::string device_name(const testing::TestParamInfo<std::string>& info) {
  return info.param.substr(info.param.find(':') + 1);
}

INSTANTIATE_TEST_SUITE_P(On, Kernels,
                         testing::Values("cpu:sm_90", "cpu:gfx942", "cpu:gfx1100", "cpu:gfx1201",
                                         "gpu"),
                         device_name);

class Knobs : public Kernels {};

TEST_P(Knobs, EveryValueOnASplitGemm) {
  check({problem_from(R"({"dtype":"F16","gemm":{"m":24,"n":40,"k":2056,"transB":true},
                          "epilogue":[{"op":"BIAS"},{"op":"ADD"},{"op":"RELU"}],
                          "constantWeights":true,"allowAtomics":true})")},
        every_value);
}

TEST_P(Knobs, EveryValueOnAConvolutionOfManyTiles) {
  check({problem_from(R"({"dtype":"BF16","conv":{"input":[3,16,29,31],"weight":[200,16,2,1],
                          "stride":[1,2],"padding":[1,0,0,1],"layout":"NHWC"},
                          "epilogue":[{"op":"BIAS"},{"op":"ADD"}],"constantWeights":true})")},
        every_value);
}

TEST_P(Knobs, EveryValueOnAnOperandWithAnOddPitch) {
  check({problem_from(R"({"dtype":"F16","gemm":{"m":130,"n":70,"k":136},"constantWeights":true})")},
        every_value);
}

INSTANTIATE_TEST_SUITE_P(On, Knobs, testing::Values("cpu:sm_90", "gpu"), device_name);

class Sweep : public Kernels {};

// Thousands of kernels a problem.
TEST_P(Sweep, EveryCandidate) {
  if (sweep_factor() < 100) GTEST_SKIP() << "set HONE_SWEEP=100";
  Random random = seeded(0);
  check({random_problem(random, Kind::kDepthwise, 1), random_problem(random, Kind::kPointwise, 1),
         random_problem(random, Kind::kGemm, 1)},
        [](const std::vector<Choice>& all, Random& /*random*/) { return all; });
}

INSTANTIATE_TEST_SUITE_P(On, Sweep, testing::Values("cpu:sm_90", "gpu"), device_name);

class Huge : public Kernels {};

TEST_P(Huge, Cases) { check(problems_in("tests/cases/huge.jsonl"), from_each_family(0)); }

INSTANTIATE_TEST_SUITE_P(On, Huge, testing::Values("gpu"), device_name);

}  // namespace
}  // namespace hone::test
