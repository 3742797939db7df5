// Worker processes behind one queue.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "tuner/priority.h"
#include "tuner/workers/cores.h"
#include "tuner/workers/worker.pb.h"

namespace hone::tuner {

using Clock = std::chrono::steady_clock;

// Who is asking. Higher priorities are served first, then lower tickets.
struct Caller {
  Priority priority;
  int64_t ticket = 0;
  std::stop_token stop;
};

struct Answer {
  // Throws what went wrong, unless it was a candidate's fault: that is in the reply's results.
  wire::Reply& reply();

  size_t tag = 0;
  Clock::time_point started;
  double milliseconds = 0;
  wire::Reply message;
  std::exception_ptr error;
};

class Inbox {
 public:
  void post(Answer answer);
  // Empty once `deadline` has passed. Throws Cancelled.
  std::optional<Answer> take(const std::stop_token& stop,
                             std::optional<Clock::time_point> deadline = {});

 private:
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<Answer> answers_;
};

// A worker starts when it is first needed and is replaced when it is lost. A task that loses its
// worker through no fault of a candidate's is tried again.
class Pool {
 public:
  Pool(const char* role, int workers, const Cores& cores);
  ~Pool();

  [[nodiscard]] int size() const { return static_cast<int>(threads_.size()); }

  // The task of a caller that has stopped is dropped.
  void submit(const Caller& caller, wire::Task task, std::shared_ptr<Inbox> inbox, size_t tag = 0);
  wire::Reply call(const Caller& caller, wire::Task task);

 private:
  struct Job {
    wire::Task task;
    Caller caller;
    std::shared_ptr<Inbox> inbox;
    size_t tag;
  };

  std::optional<Job> next_job(const std::stop_token& closing);
  void serve(const std::stop_token& closing);

  const char* role_;
  const Cores& cores_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  // Unsorted, because priorities change. A search queues two tasks a worker at most.
  std::list<Job> jobs_;
  std::vector<std::jthread> threads_;
};

}  // namespace hone::tuner
