// One worker process, seen from its parent.
#pragma once

#include <sys/types.h>

#include <stop_token>
#include <string>

#include "tuner/workers/cores.h"
#include "tuner/workers/descriptor.h"
#include "tuner/workers/worker.pb.h"

namespace hone::tuner {

struct WorkerLost : std::runtime_error {
  enum class Cause {
    crashed,
    timed_out,
    // Killed or stopped from outside.
    signalled,
  };

  WorkerLost(const std::string& detail, Cause why, bool in_candidate)
      : std::runtime_error(detail), cause(why), candidate_at_fault(in_candidate) {}

  Cause cause;
  bool candidate_at_fault;
};

// The worker is killed when the thread that started it ends, however that comes about.
class Process {
 public:
  Process(const char* role, const Cores& cores);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Throws WorkerLost, or Cancelled if the task outlasts `stop` by a second; the process is then
  // dead.
  wire::Reply call(const wire::Task& task, const std::stop_token& stop);

 private:
  [[nodiscard]] bool ready(short events, int timeout_ms) const;
  [[nodiscard]] bool stopped() const;
  // Returns its wait status.
  int kill_and_reap();
  [[nodiscard]] std::string last_words() const;

  const Cores& cores_;
  Descriptor socket_;
  // Its standard output and error, which say why it died.
  Descriptor log_;
  pid_t pid_ = 0;
};

}  // namespace hone::tuner
