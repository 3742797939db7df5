// The job queue: equal jobs run once, urgent ones first, and none that nobody waits for.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "server/job.h"
#include "tuner/tuner.h"

namespace hone::server {

// Least urgent first.
enum class Priority { warm_up, interactive, guess };

// What a running job is given besides itself.
struct JobControl {
  tuner::Priority priority;
  std::stop_token stop;
  std::function<void(const tuner::Progress&)> progress;
};

class Scheduler {
  struct Task;

 public:
  // Does not throw.
  using Runner = std::function<Outcome(const Job&, const JobControl&)>;

  struct Limits {
    // Warm-ups at once. More urgent jobs have threads beyond these, so that they never wait for
    // one.
    int concurrency = 1;
    size_t queued = 1;
  };

  // One call's interest in some jobs. Destroying it cancels those that nobody else wants.
  class Ticket {
   public:
    struct Done {
      size_t tag;
      Outcome outcome;
    };

    explicit Ticket(Scheduler& scheduler) : scheduler_(scheduler) {}
    ~Ticket();
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

    // `tag` comes back once from `wait`, also where the job is refused.
    void submit(const Job& job, Priority priority, size_t tag);

    // Returns as soon as any job is done.
    std::vector<Done> wait(std::chrono::milliseconds timeout);

    [[nodiscard]] bool pending() const { return returned_ < submitted_; }

    // All but the counts of results.
    [[nodiscard]] v1::Progress progress() const;

   private:
    friend class Scheduler;

    Scheduler& scheduler_;
    const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    size_t submitted_ = 0;
    size_t returned_ = 0;
    // Guarded by the scheduler's mutex.
    std::map<size_t, Task*> tasks_;
    std::vector<Done> done_;
    int64_t tried_by_finished_ = 0;
    std::condition_variable changed_;
  };

  Scheduler(Limits limits, Runner runner);
  ~Scheduler();

  // As a warm-up that runs whether or not anyone waits. A full queue drops it.
  void submit_unattended(const Job& job);

  // Refuses new jobs, fails the queued ones, and cancels those still running after `grace`.
  void drain(std::chrono::milliseconds grace);

  [[nodiscard]] size_t queued() const;
  [[nodiscard]] size_t running() const;

 private:
  struct Task {
    Job job;
    Priority priority{};
    bool unattended = false;
    bool started = false;
    std::multimap<Ticket*, size_t> waiters;
    // Follows `priority`, for the search once it runs.
    tuner::Priority search_priority = static_cast<int>(priority);
    tuner::Progress progress;
    std::stop_source stop;
  };
  // A task is spliced from list to list, so its address and iterator never change.
  using Tasks = std::list<Task>;

  // All but `work` are called with the mutex held.
  Task& admit(const Job& job, Priority priority);
  void abandon(Task& task);
  void finish(Task& task, const Outcome& outcome);
  Tasks& queue(Priority priority) { return queues_.at(static_cast<size_t>(priority)); }
  Tasks* startable();
  [[nodiscard]] size_t slots(Priority priority) const;
  [[nodiscard]] size_t waiting() const;
  void work();

  const Limits limits_;
  const Runner runner_;
  mutable std::mutex mutex_;
  std::condition_variable work_changed_;
  std::array<Tasks, 3> queues_;
  Tasks running_;
  // Those that a new request may join: a cancelled task leaves at once, though it may still run.
  std::map<Job, Tasks::iterator> open_;
  bool draining_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace hone::server
