// Workers that are killed, stopped or orphaned, and the order in which they serve.
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "gpu/compiler.h"
#include "gpu/devices.h"
#include "tests/tuner/processes.h"
#include "tests/tuner/toy.h"
#include "tuner/runner/gpu_lock.h"
#include "tuner/runner/workbench.h"
#include "tuner/workers/channel.h"
#include "tuner/workers/pool.h"
#include "tuner/workers/process.h"

namespace hone::test {
namespace {

using namespace std::chrono_literals;

std::vector<pid_t> own_workers() { return children_of(getpid()); }

tuner::wire::Task compile_task(const std::string& source) {
  tuner::wire::Task task;
  *task.mutable_gpu()->mutable_kind() = gpu::emulated_device().kind;
  task.set_compile(source);
  task.set_timeout_seconds(60);
  return task;
}

class SignalledWorkers : public testing::TestWithParam<int> {};

TEST_P(SignalledWorkers, AreReplacedAndCostNoCandidate) {
  tuner::Tuner tuner(toy_options("cpu", {toy("sound"), toy("truncates"), toy("dawdles", 1)}));
  tuner::Request request{.problem = problem_from("dtype: F32 gemm { m: 4 n: 4 k: 4 }"),
                         .device = tuner.devices().front()};
  size_t signalled = 0;
  request.progress = [&](const tuner::Progress& progress) {
    if (progress.tried != 1) return;
    for (const pid_t pid : own_workers()) signalled += kill(pid, GetParam()) == 0 ? 1 : 0;
  };
  const v1::Record record = tuner.tune(request);
  EXPECT_GE(signalled, 2);
  ASSERT_EQ(record.candidates_size(), 3);
  for (const auto& candidate : record.candidates()) {
    EXPECT_EQ(candidate.outcome(), v1::Candidate::TIMED) << candidate.detail();
  }
}

INSTANTIATE_TEST_SUITE_P(By, SignalledWorkers, testing::Values(SIGKILL, SIGSTOP));

// A process's death is the death of all its threads, and needs no help from the worker.
TEST(Workers, DieWithTheThreadThatStartedThemEvenWhenStopped) {
  const tuner::Cores cores;
  std::optional<tuner::Process> process;
  pid_t pid = 0;
  std::thread([&] {
    process.emplace(tuner::kCompilerRole, cores).call(compile_task(""), {});
    pid = own_workers().at(0);
    kill(pid, SIGSTOP);
  }).join();
  for (int i = 0; i < 1000 && status_of(pid).state != 'Z'; ++i) std::this_thread::sleep_for(10ms);
  EXPECT_EQ(status_of(pid).state, 'Z');
}

TEST(Workers, KeepOffTheSpareCoresOnlyWhileRoomIsWanted) {
  if (tuner::Cores().count() < 2) GTEST_SKIP() << "there is no core to spare";
  tuner::Cores cores(1);
  tuner::Pool pool(tuner::kCompilerRole, 1, cores);
  const auto cores_after_a_task = [&] {
    pool.call({}, compile_task(""));
    cpu_set_t allowed{};
    sched_getaffinity(own_workers().at(0), sizeof allowed, &allowed);
    return CPU_COUNT(&allowed);
  };
  EXPECT_EQ(cores_after_a_task(), cores.count());
  cores.make_room();
  {
    const std::jthread lookups([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) cores.make_room();
    });
    EXPECT_EQ(cores_after_a_task(), cores.count() - 1);
  }
  std::this_thread::sleep_for(1s);
  EXPECT_EQ(cores_after_a_task(), cores.count());
}

TEST(Workers, AreGoneWithTheirTuner) {
  {
    const tuner::Tuner tuner({.device = "cpu"});
    EXPECT_EQ(own_workers().size(), 1);
  }
  EXPECT_THAT(own_workers(), testing::IsEmpty());
}

TEST(Workers, ServeHigherPrioritiesAndThenEarlierCallers) {
  const tuner::Cores cores;
  tuner::Pool pool(tuner::kCompilerRole, 1, cores);
  const auto inbox = std::make_shared<tuner::Inbox>();
  const std::stop_source stopped;
  stopped.request_stop();
  pool.submit({.priority = 9}, compile_task(""), inbox, 0);
  pool.submit({.ticket = 2}, compile_task(""), inbox, 3);
  pool.submit({.stop = stopped.get_token()}, compile_task(""), inbox, 9);
  pool.submit({.ticket = 1}, compile_task(""), inbox, 2);
  tuner::Priority raised_later;
  pool.submit({.priority = raised_later, .ticket = 3}, compile_task(""), inbox, 1);
  raised_later.set(1);
  for (size_t tag = 0; tag < 4; ++tag) EXPECT_EQ(inbox->take({})->tag, tag);
}

TEST(GpuLock, AdmitsOneHolder) {
  const std::string id = "test-" + std::to_string(getpid());
  tuner::GpuLock first(id);
  tuner::GpuLock second(id);
  first.lock();
  const auto waiter = std::async(std::launch::async, [&] { second.lock(); });
  EXPECT_EQ(waiter.wait_for(50ms), std::future_status::timeout);
  first.unlock();
  waiter.wait();
  EXPECT_TRUE(std::filesystem::remove("/dev/shm/hone-gpu-" + id + ".lock"));
}

class ReferenceKernels : public testing::TestWithParam<std::string> {};

TEST_P(ReferenceKernels, Compile) {
  try {
    const auto compiler = gpu::open_compiler(kernels::nominal_device(GetParam()));
    std::vector<std::future<gpu::Compiled>> units;
    for (const std::string& source : tuner::workbench_sources()) {
      units.push_back(
          std::async(std::launch::async, &gpu::Compiler::compile, compiler.get(), source));
    }
    for (auto& unit : units) {
      const gpu::Compiled compiled = unit.get();
      EXPECT_TRUE(compiled.ok()) << compiled.log;
    }
  } catch (const gpu::Unavailable& error) {
    GTEST_SKIP() << error.what();
  }
}

INSTANTIATE_TEST_SUITE_P(For, ReferenceKernels, testing::Values("gfx90a", "gfx1201", "sm_90"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace hone::test
