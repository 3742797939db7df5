// The CPU cores that tuning may fill.
#pragma once

#include <sched.h>

#include <atomic>
#include <chrono>
#include <optional>

namespace hone::tuner {

// Niceness does not get a woken thread onto a busy core at once: it can wait several milliseconds.
// Only idle cores do, or the idle scheduling class, in which any other load would starve tuning.
class Cores {
 public:
  // Takes those that this thread may run on. Without `spare`, that is one in eight, and none of
  // fewer than four.
  explicit Cores(std::optional<int> spare = {});

  [[nodiscard]] int count() const { return CPU_COUNT(&all_); }

  // For the next second, `place` keeps threads off the spare cores.
  void make_room() { room_until_ = Clock::now() + std::chrono::seconds(1); }

  // 0 is the calling thread. Does nothing unless room has ever been made.
  void place(pid_t thread) const;

 private:
  using Clock = std::chrono::steady_clock;

  cpu_set_t all_{}, fewer_{};
  std::atomic<Clock::time_point> room_until_{};
};

}  // namespace hone::tuner
