#include "tuner/runner/runner.h"

#include <future>
#include <map>
#include <mutex>

#include "gpu/compiler.h"
#include "tuner/runner/gpu_lock.h"
#include "tuner/runner/timer.h"
#include "tuner/runner/verifier.h"
#include "tuner/workers/text.h"

namespace hone::tuner {
namespace {

constexpr double kSetUpSeconds = 120;
// The holder of the lock is under deadlines of its own.
constexpr double kLockSeconds = 3600;
constexpr int kTimingAttempts = 5;

v1::Candidate result_of(v1::Candidate::Outcome outcome, std::string_view detail = "") {
  v1::Candidate result;
  result.set_outcome(outcome);
  result.set_detail(as_detail(detail));
  return result;
}

v1::Candidate timed_result(double time_us, double serial_us, const Summary& summary) {
  v1::Candidate result = result_of(v1::Candidate::TIMED);
  v1::Timing& timing = *result.mutable_timing();
  timing.set_time_us(time_us);
  timing.set_serial_us(serial_us);
  timing.set_spread_us(summary.spread);
  timing.set_samples(summary.count);
  return result;
}

class DeviceRunner : public Runner {
 public:
  DeviceRunner(const gpu::Device& device, const std::vector<std::string>& code_objects,
               Announce announce)
      : announce_(std::move(announce)),
        lock_(device.info().pci_id),
        bench_(device, code_objects),
        timer_(bench_) {}

  wire::Reply answer(const wire::Task& task) override {
    if (task.has_release()) {
      fixtures_.erase(task.problem().SerializeAsString());
      if (fixtures_.empty()) bench_.arena().shrink();
      return {};
    }
    announce_(kLockSeconds, false);
    const std::lock_guard hold(lock_);
    try {
      return attempt(task);
    } catch (const gpu::OutOfMemory&) {
      // The other problems' references can be computed again.
      bench_.stream().synchronize();
      fixtures_.clear();
      bench_.arena().shrink();
      return attempt(task);
    }
  }

 private:
  wire::Reply attempt(const wire::Task& task) {
    if (task.has_execute()) return execute(task);
    announce_(kSetUpSeconds + kVerifyLaunches * slowest_run_seconds(task.problem()), false);
    const std::string key = task.problem().SerializeAsString();
    const Fixture& fixture = fixtures_.try_emplace(key, bench_, task.problem()).first->second;
    wire::Reply reply;
    if (task.has_check()) *reply.add_results() = check(task, fixture);
    if (task.has_race()) reply = race(task, fixture);
    const bool wrong = !reply.results().empty() &&
                       reply.results().rbegin()->outcome() == v1::Candidate::WRONG_ANSWER;
    if (wrong && !fixture.intact()) fixtures_.erase(key);
    return reply;
  }

  // What a very poor kernel might take.
  [[nodiscard]] double slowest_run_seconds(const v1::Problem& problem) const {
    double bytes = 0;
    for (const Tensor& tensor : tensors(problem)) bytes += static_cast<double>(tensor.span_bytes());
    return (flops(problem) / 25 + bytes) / (bench_.emulated() ? 1e6 : 2e10);
  }

  v1::Candidate check(const wire::Task& task, const Fixture& fixture) try {
    announce_(task.timeout_seconds() + kVerifyLaunches * slowest_run_seconds(task.problem()), true);
    std::vector<Entrant> entrants = load(task);
    const Verdict verdict = verify_plan(bench_, fixture, task.plans(0), entrants[0].launcher);
    if (!verdict.mistake.empty()) return result_of(v1::Candidate::WRONG_ANSWER, verdict.mistake);
    if (!task.check().screen()) return result_of(v1::Candidate::VERIFIED);

    const double rough_us = verdict.launch_us;
    const double hopeless_us = task.check().hopeless_us();
    if (bench_.emulated() || (hopeless_us > 0 && rough_us > hopeless_us)) {
      return timed_result(rough_us, rough_us, {.count = 1});
    }
    const Schedule schedule = screening_schedule(weight_bytes(fixture), rough_us);
    const Lap lap = time(task, fixture, entrants, schedule, rough_us, 1).front();
    if (!lap.mistake.empty()) return result_of(v1::Candidate::WRONG_ANSWER, lap.mistake);
    // Of so few samples the least is the surest: a disturbance only ever adds.
    return timed_result(lap.as_planned.least, lap.serial.least, lap.as_planned);
  } catch (const gpu::OverResources& error) {
    return result_of(v1::Candidate::OVER_RESOURCES, error.what());
  } catch (const std::invalid_argument& error) {
    return result_of(v1::Candidate::CRASHED, error.what());
  }

  wire::Reply race(const wire::Task& task, const Fixture& fixture) {
    announce_(task.timeout_seconds(), true);
    std::vector<Entrant> entrants = load(task);
    const double expected_us = task.race().expected_us();
    const int replays = task.race().replays();
    // The emulator is always disturbed, and nothing hangs on its times.
    const bool real = !bench_.emulated();
    const Schedule schedule = real ? full_schedule(weight_bytes(fixture), expected_us, replays)
                                   : emulator_schedule(expected_us, replays);
    wire::Reply reply;
    for (const Lap& lap :
         time(task, fixture, entrants, schedule, expected_us, real ? kTimingAttempts : 1)) {
      v1::Candidate& result = *reply.add_results();
      result = timed_result(lap.as_planned.median, lap.serial.median, lap.as_planned);
      // Overlapping launches can scatter by themselves, as their blocks land on different units.
      if (real && lap.serial.disturbed()) {
        result.set_detail("other work on the GPU disturbed every timing");
      }
      if (!lap.mistake.empty()) result = result_of(v1::Candidate::WRONG_ANSWER, lap.mistake);
    }
    return reply;
  }

  std::vector<Lap> time(const wire::Task& task, const Fixture& fixture,
                        std::vector<Entrant>& entrants, Schedule schedule, double expected_us,
                        int attempts) {
    // Two graphs an entrant, each perhaps warmed by a replay, and a millisecond for a flush.
    const double replays = 4.0 * static_cast<double>(entrants.size()) * schedule.replays * attempts;
    announce_(task.timeout_seconds() + replays * (2e-6 * schedule.bundle * expected_us + 1e-3),
              true);
    return timer_.time(fixture, entrants, task.timing_mode(), schedule, attempts);
  }

  [[nodiscard]] std::vector<Entrant> load(const wire::Task& task) const {
    std::vector<Entrant> entrants;
    entrants.reserve(task.plans_size());
    for (const v1::Plan& plan : task.plans()) {
      entrants.push_back({&plan, gpu::Launcher(bench_.device(), plan)});
    }
    return entrants;
  }

  wire::Reply execute(const wire::Task& task) {
    announce_(kSetUpSeconds + slowest_run_seconds(task.problem()), true);
    const v1::Plan& plan = task.plans(0);
    const std::vector<Tensor> all = tensors(task.problem());
    std::vector<LiveBuffer> buffers{{plan.scratch_bytes()}, {plan.state_bytes()}};
    for (const Tensor& tensor : all) buffers.push_back({tensor.span_bytes()});
    const std::vector<std::byte*> addresses = bench_.arena().place(buffers);

    gpu::Launcher launcher(bench_.device(), plan);
    const gpu::Stream& stream = bench_.stream();
    launcher.bind("scratch", addresses[0]);
    launcher.bind("state", addresses[1]);
    bench_.paint({band_of(addresses[1], plan.state_bytes(), 0)});
    for (size_t i = 0; i < all.size(); ++i) launcher.bind(all[i].role, addresses[2 + i]);
    for (int i = 0; i < task.execute().inputs_size(); ++i) {
      const std::string& bytes = task.execute().inputs(i);
      if (!bytes.empty()) stream.upload(addresses[2 + i], bytes.data(), bytes.size());
    }
    launcher.launch(stream, gpu::Overlap::off);

    wire::Reply reply;
    std::string& output = *reply.mutable_data();
    output.resize(all.back().span_bytes());
    stream.download(output.data(), addresses.back(), output.size());
    *reply.add_results() = result_of(v1::Candidate::VERIFIED);
    return reply;
  }

  Announce announce_;
  GpuLock lock_;
  Workbench bench_;
  Timer timer_;
  // By serialised problem, from a search's first task to its last.
  std::map<std::string, Fixture> fixtures_;
};

}  // namespace

wire::Gpu to_wire(const gpu::DeviceInfo& info, const std::string& compiler) {
  wire::Gpu gpu;
  *gpu.mutable_kind() = info.kind;
  gpu.set_ordinal(info.ordinal);
  gpu.set_pci_id(info.pci_id);
  gpu.set_memory_bytes(info.memory_bytes);
  gpu.set_cache_flush_bytes(info.cache_flush_bytes);
  gpu.set_compiler(compiler);
  return gpu;
}

std::unique_ptr<Runner> open_runner(const wire::Gpu& gpu, Announce announce) {
  announce(kSetUpSeconds, false);
  // Opening the device and each compilation take a good part of a second.
  const auto compiler = gpu::open_compiler(gpu.kind());
  std::vector<std::future<gpu::Compiled>> units;
  for (const std::string& source : workbench_sources()) {
    units.push_back(
        std::async(std::launch::async, [&compiler, source] { return compiler->compile(source); }));
  }
  const gpu::Device device({.kind = gpu.kind(),
                            .ordinal = gpu.ordinal(),
                            .pci_id = gpu.pci_id(),
                            .memory_bytes = gpu.memory_bytes(),
                            .cache_flush_bytes = gpu.cache_flush_bytes()});
  std::vector<std::string> code_objects;
  for (auto& unit : units) {
    const gpu::Compiled compiled = unit.get();
    if (!compiled.ok()) {
      throw gpu::Unavailable("the reference kernels do not compile: " + compiled.log);
    }
    code_objects.push_back(compiled.code_object);
  }
  return std::make_unique<DeviceRunner>(device, code_objects, std::move(announce));
}

}  // namespace hone::tuner
