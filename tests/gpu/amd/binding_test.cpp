// The AMD binding, and the tuner through it, against the test double of libamdhip64.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>

#include "proto/problem.h"
#include "tests/gpu/fixture.h"
#include "tuner/tuner.h"

namespace hone::gpu {
namespace {

using testing::HasSubstr;

class AmdBinding : public testing::Test {
 protected:
  AmdBinding() {
    setenv("HONE_HIP", HONE_HIP_DOUBLE, 1);
    setenv("HONE_HIPRTC", HONE_HIP_DOUBLE, 1);
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("HIP_DOUBLE_LOG", log.c_str(), 1);
    imitate("gfx90a:sramecc+:xnack-");
  }
  ~AmdBinding() override { std::filesystem::remove(log); }

  static void imitate(const char* architecture) {
    setenv("HIP_DOUBLE_ARCHITECTURE", architecture, 1);
  }

  // The real search space for the device, with the emulator's header in place of AMD's.
  static tuner::Options small_search() {
    tuner::Options options{.compilers = 2,
                           .search = {{.first_round = 2, .rounds = 0, .finalists = 1}}};
    options.space.plan = [](const v1::Problem& problem, v1::Device device, const auto& choice) {
      device.set_vendor(v1::Device::EMULATOR);
      return kernels::plan(problem, device, choice);
    };
    return options;
  }

  static tuner::Request product(const tuner::Tuner& tuner, int k) {
    v1::Problem problem;
    problem.set_dtype(v1::F16);
    problem.mutable_gemm()->set_m(8);
    problem.mutable_gemm()->set_n(16);
    problem.mutable_gemm()->set_k(k);
    problem.add_epilogue()->set_op(v1::EpilogueStep::BIAS);
    return {.problem = canonical(problem), .device = tuner.devices().front()};
  }

  // One digit for each module loaded: its device.
  std::string log = testing::TempDir() + "hip-double-" + std::to_string(getpid());
};

TEST_F(AmdBinding, DescribesItsDevices) {
  imitate("gfx942:sramecc+:xnack-");
  const DeviceInfo second = select_devices("1").at(0);
  EXPECT_EQ(second.kind.vendor(), v1::Device::AMD);
  EXPECT_EQ(second.kind.architecture(), "gfx942:sramecc+:xnack-");
  EXPECT_EQ(second.kind.compute_units(), 2);
  EXPECT_EQ(second.pci_id, "ffff:01:00.0");
  EXPECT_GE(second.cache_flush_bytes, 256 << 20);
  EXPECT_THAT([&] { open_compiler(second.kind); }, throws<Unavailable>("does not know gfx942"));
}

TEST_F(AmdBinding, SaysWhyThereIsNoGpu) {
  imitate("");
  EXPECT_THAT(gpus, throws<Unavailable>("hipInit: hipErrorNoDevice"));
  EXPECT_THAT(gpus, throws<Unavailable>("NVIDIA: "));
}

TEST_F(AmdBinding, RefusesWhatHipWouldBeforeLaunching) {
  const Device device(gpus().at(0));
  v1::Plan plan = plan_of(device, "output[t] = t;", 1, 2);
  EXPECT_THAT(output_of(device, plan, 2), testing::ElementsAre(0, 1));

  const auto loading = [&] { Launcher(device, plan); };
  v1::Launch& launch = *plan.mutable_launches(0);
  launch.set_shared_bytes((64 << 10) + 1);
  EXPECT_THAT(loading, throws<OverResources>("shared memory"));
  launch.mutable_block()->set_x(512);
  EXPECT_THAT(loading, throws<OverResources>("the limit is 256"));
  launch.mutable_grid()->set_x(1 << 23);
  EXPECT_THAT(loading, throws<OverResources>("4294967295"));
  EXPECT_THROW(Buffer(device, size_t{1} << 30), OutOfMemory);
}

TEST_F(AmdBinding, TheTunerUsesEveryGpu) {
  tuner::Tuner tuner(small_search());
  const auto tuning = [&](int k) {
    return std::async(std::launch::async, [&tuner, k] { return tuner.tune(product(tuner, k)); });
  };
  std::array both{tuning(32), tuning(64)};
  for (auto& pending : both) {
    const v1::Record record = pending.get();
    EXPECT_EQ(record.winner().outcome(), v1::Candidate::TIMED);
    EXPECT_NEAR(record.winner().timing().time_us(), 50 * record.plan().launches_size(), 5);
    EXPECT_THAT(record.provenance().compiler(), HasSubstr("hipRTC"));
  }
  std::string devices;
  std::ifstream(log) >> devices;
  EXPECT_THAT(devices, testing::AllOf(HasSubstr("0"), HasSubstr("1")));
}

TEST_F(AmdBinding, TheTunerSurvivesAFaultThatAbortsItsWorker) {
  tuner::Options options = small_search();
  options.space.plan = [real = options.space.plan, first = true](const auto&... arguments) mutable {
    v1::Plan plan = real(arguments...);
    if (std::exchange(first, false)) {
      std::string& source = *plan.mutable_source();
      source.insert(source.find('{', source.rfind("__global__")) + 1,
                    "hone::emulator::shared_memory()[-1] = 0;");
    }
    return plan;
  };
  tuner::Tuner tuner(options);
  const v1::Record record = tuner.tune(product(tuner, 32));
  EXPECT_THAT(record.candidates(),
              testing::Contains(testing::Property(&v1::Candidate::outcome, v1::Candidate::CRASHED))
                  .Times(1));
  EXPECT_EQ(record.winner().outcome(), v1::Candidate::TIMED);
}

}  // namespace
}  // namespace hone::gpu
