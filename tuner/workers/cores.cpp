#include "tuner/workers/cores.h"

#include <cstring>

namespace hone::tuner {

Cores::Cores(std::optional<int> spare) {
  // It fails on a machine of more cores than a set can name.
  if (sched_getaffinity(0, sizeof all_, &all_) != 0) std::memset(&all_, 0xff, sizeof all_);
  const int kept = count() - spare.value_or(count() < 4 ? 0 : (count() + 7) / 8);
  for (int core = 0; CPU_COUNT(&fewer_) < kept; ++core) {
    if (CPU_ISSET(core, &all_)) CPU_SET(core, &fewer_);
  }
}

void Cores::place(pid_t thread) const {
  const Clock::time_point until = room_until_;
  if (until == Clock::time_point()) return;
  // A thread that has ended, or may no longer use those cores, needs no moving.
  sched_setaffinity(thread, sizeof all_, Clock::now() < until ? &fewer_ : &all_);
}

}  // namespace hone::tuner
