// One call's use of the workers, for one problem on one device.
#pragma once

#include <atomic>
#include <vector>

#include "tuner/tuner.h"
#include "tuner/workers/channel.h"
#include "tuner/workers/pool.h"

namespace hone::tuner {

// A GPU and its runner.
struct Station {
  wire::Gpu gpu;
  // Null when only compiling.
  std::unique_ptr<Pool> runner;
  std::atomic<int> sessions = 0;

  [[nodiscard]] bool emulated() const { return gpu.kind().vendor() == v1::Device::EMULATOR; }
};

// What every call shares.
struct Crew {
  explicit Crew(Options given);

  Caller next_caller(Priority priority = {}, std::stop_token stop = {});

  Options options;
  Cores cores;
  Pool compilers;
  std::atomic<int64_t> tickets = 0;
};

class Session {
 public:
  Session(Crew& crew, Station& station, Caller caller, const v1::Problem& problem,
          v1::TimingMode timing_mode = v1::COLD_WEIGHTS);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] Crew& crew() const { return crew_; }
  [[nodiscard]] Pool* runner() const { return station_.runner.get(); }
  [[nodiscard]] const Caller& caller() const { return caller_; }
  [[nodiscard]] const v1::Problem& problem() const { return task_.problem(); }
  [[nodiscard]] const v1::Device& device() const { return task_.gpu().kind(); }
  [[nodiscard]] bool output_is_empty() const;

  [[nodiscard]] wire::Task compile_task(std::string source) const;
  // Everything that the runner needs but the work itself.
  [[nodiscard]] wire::Task run_task(const std::vector<const v1::Plan*>& plans = {}) const;

  // One result for each plan. `expected_us` is the slowest one's screening time.
  std::vector<v1::Candidate> race(const std::vector<const v1::Plan*>& plans, double expected_us,
                                  int replays);

 private:
  Crew& crew_;
  Station& station_;
  Caller caller_;
  wire::Task task_;
};

// Takes a runner's verdict into a candidate, which keeps its name and resources.
void take_verdict(v1::Candidate& candidate, const v1::Candidate& verdict);

}  // namespace hone::tuner
