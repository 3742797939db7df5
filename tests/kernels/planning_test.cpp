// Planning is pure, so these run on thousands of problems and need no device.
#include <gmock/gmock.h>

#include <set>

#include "kernels/kernels.h"
#include "proto/architecture.h"
#include "proto/json.h"
#include "proto/problem.h"
#include "tests/kernels/problems.h"

namespace hone::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::array kArchitectures{"sm_90",  "sm_80",   "sm_86",   "gfx908",
                                    "gfx942", "gfx1030", "gfx1100", "gfx1201"};

void expect_launchable(const v1::Problem& problem, const char* architecture, Random& random) {
  SCOPED_TRACE(architecture + (" " + to_json(problem)));
  const v1::Device device = kernels::nominal_device(architecture);
  const Architecture limits = architecture_named(architecture);
  const auto choices = kernels::candidates(problem, device);
  ASSERT_FALSE(choices.empty());
  for (const auto& choice : {choices.front(), choices[random() % choices.size()]}) {
    SCOPED_TRACE(choice.family + " " + format_config(choice.config));
    const v1::Plan plan = kernels::plan(problem, device, choice);
    if (problem.has_max_workspace_bytes()) {
      EXPECT_LE(plan.scratch_bytes() + plan.state_bytes(), problem.max_workspace_bytes());
    }
    for (const v1::Launch& launch : plan.launches()) {
      EXPECT_GT(launch.grid().x(), 0);
      EXPECT_LE(launch.grid().y(), 65535);
      EXPECT_LE(launch.block().x(), 1024);
      EXPECT_LE(launch.shared_bytes(), limits.shared_bytes_a_block);
      EXPECT_EQ(launch.grid().x() % std::max(1, launch.cluster_blocks()), 0);
      if (device.vendor() == v1::Device::AMD) {
        EXPECT_LE(int64_t{launch.grid().x()} * launch.block().x(), UINT32_MAX);
        EXPECT_EQ(launch.cluster_blocks(), 0);
      }
    }
  }
}

TEST(Planning, EveryRandomProblemHasLaunchableCandidates) {
  Random random = seeded(1);
  for (int i = 0; i < 300 * sweep_factor(); ++i) {
    v1::Problem problem = random_problem(random, static_cast<Kind>(i % 5), 1 << i % 7);
    if (i % 3 == 0) problem.set_max_workspace_bytes(i % 2 * 100'000);
    expect_launchable(problem, kArchitectures[random() % kArchitectures.size()], random);
  }
}

TEST(Planning, SoDoesEveryTinyProduct) {
  Random random = seeded(2);
  for (const char* architecture : {"sm_90", "gfx942", "gfx1030"}) {
    for (int i = 0; i < 4 * 4 * 5 * 2; ++i) {
      v1::Problem problem;
      problem.set_dtype(i / 80 == 0 ? v1::F32 : v1::F16);
      problem.mutable_gemm()->set_m(1 << i % 4);
      problem.mutable_gemm()->set_n(1 + i / 4 % 4);
      problem.mutable_gemm()->set_k(i / 16 % 5 * 2);
      expect_launchable(canonical(problem), architecture, random);
    }
  }
}

TEST(Planning, SoDoExtremeShapes) {
  std::vector<v1::Problem> problems = problems_in("tests/cases/huge.jsonl");
  for (const char* operation :
       {R"("gemm":{"m":1,"n":1,"k":1,"batch":1000000000})",
        R"("gemm":{"m":1,"n":1,"k":1000000000})", R"("gemm":{"m":1000000000,"n":3,"k":1})",
        R"("conv":{"input":[1,4,1,100000],"weight":[4,1,1,4099],"groups":4})",
        R"("conv":{"input":[1,8,300,300],"weight":[8,1,257,255],"groups":8,"layout":"NHWC"})",
        R"("conv":{"input":[1,8,9000,9000],"weight":[8,1,3,3],"groups":8,"stride":[3000,3000],
                      "dilation":[2000,2000]})",
        R"("conv":{"input":[1,1,5,5],"weight":[100000,1,1,1]})",
        R"("conv":{"input":[9000,100000,2,2],"weight":[100000,1,2,2],"groups":100000})",
        R"("rope":{"batch":4096,"heads":64,"seq":8192,"headDim":6,"maxPositions":8192})"}) {
    problems.push_back(problem_from(R"({"dtype":"F16",)" + std::string(operation) + "}"));
  }
  Random random = seeded(3);
  for (const v1::Problem& problem : problems) {
    for (const char* architecture : kArchitectures) {
      expect_launchable(problem, architecture, random);
    }
  }
}

// The ways in which the candidates of a deep, narrow product join a split over the grid.
std::set<int> joins_of(const std::string& more_fields) {
  const auto problem =
      problem_from(R"({"dtype":"F16","gemm":{"m":64,"n":64,"k":65536})" + more_fields + "}");
  std::set<int> joins;
  for (const auto& choice : kernels::candidates(problem, kernels::nominal_device("gfx942"))) {
    if (choice.config.at("splits") > 1) joins.insert(choice.config.at("join"));
  }
  return joins;
}

TEST(Planning, SplitsAreJoinedOnlyAsAllowed) {
  EXPECT_EQ(joins_of(""), std::set({0, 1}));
  EXPECT_EQ(joins_of(R"(,"allowAtomics":true)"), std::set({0, 1, 2}));
  EXPECT_EQ(joins_of(R"(,"maxWorkspaceBytes":0)"), std::set<int>());
}

TEST(Planning, Tf32IsUsedOnlyOnRequest) {
  const v1::Device device = kernels::nominal_device("sm_90");
  const auto entry_points = [&](const std::string& more_fields) {
    const auto problem =
        problem_from(R"({"dtype":"F32","gemm":{"m":512,"n":512,"k":512})" + more_fields + "}");
    std::string all;
    for (const auto& choice : kernels::candidates(problem, device)) {
      const std::string source = kernels::plan(problem, device, choice).source();
      all += source.substr(source.rfind("extern \"C\""));
    }
    return all;
  };
  EXPECT_THAT(entry_points(""), Not(HasSubstr("MmaSyncTile")));
  EXPECT_THAT(entry_points(R"(,"allowTf32":true)"), HasSubstr("MmaSyncTile"));
}

TEST(Planning, UnknownArchitecturesAreRefused) {
  EXPECT_THROW(kernels::nominal_device("sm_70"), std::invalid_argument);
  EXPECT_THROW(kernels::nominal_device("x86"), std::invalid_argument);
}

}  // namespace
}  // namespace hone::test
