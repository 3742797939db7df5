#include "server/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "catalog/failure.h"

namespace hone::server {
namespace {

constexpr const char* kStopping = "the server is stopping";

Outcome stopped_outcome() {
  return {.failure = catalog::make_failure(v1::Failure::UNAVAILABLE, kStopping)};
}

}  // namespace

Scheduler::Ticket::~Ticket() {
  const std::lock_guard lock(scheduler_.mutex_);
  for (const auto& [tag, task] : tasks_) {
    task->waiters.erase(task->waiters.find(this));
    if (task->waiters.empty() && !task->unattended) scheduler_.abandon(*task);
  }
}

void Scheduler::Ticket::submit(const Job& job, Priority priority, size_t tag) {
  const std::lock_guard lock(scheduler_.mutex_);
  ++submitted_;
  try {
    Task& task = scheduler_.admit(job, priority);
    task.waiters.emplace(this, tag);
    tasks_.emplace(tag, &task);
  } catch (const catalog::Refusal&) {
    done_.push_back({tag, {.failure = catalog::current_failure()}});
  }
}

std::vector<Scheduler::Ticket::Done> Scheduler::Ticket::wait(std::chrono::milliseconds timeout) {
  std::unique_lock lock(scheduler_.mutex_);
  changed_.wait_for(lock, timeout, [&] { return !done_.empty(); });
  returned_ += done_.size();
  return std::exchange(done_, {});
}

v1::Progress Scheduler::Ticket::progress() const {
  const std::lock_guard lock(scheduler_.mutex_);
  v1::Progress report;
  report.set_candidates_tried(tried_by_finished_);
  auto finished = static_cast<double>(submitted_ - tasks_.size());
  for (const auto& [tag, task] : tasks_) {
    if (!task->started) continue;
    const tuner::Progress& search = task->progress;
    report.set_running(report.running() + 1);
    report.set_candidates_tried(report.candidates_tried() + search.tried);
    finished += search.tried / (std::max(search.planned, search.tried) + 1.0);
  }
  if (finished > 0) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    report.set_eta_seconds(elapsed.count() * (static_cast<double>(submitted_) / finished - 1));
  }
  return report;
}

Scheduler::Scheduler(Limits limits, Runner runner) : limits_(limits), runner_(std::move(runner)) {}

Scheduler::~Scheduler() { drain({}); }

void Scheduler::submit_unattended(const Job& job) {
  const std::lock_guard lock(mutex_);
  if (draining_ || (waiting() >= limits_.queued && !open_.contains(job))) return;
  admit(job, Priority::warm_up).unattended = true;
}

void Scheduler::drain(std::chrono::milliseconds grace) {
  std::unique_lock lock(mutex_);
  draining_ = true;
  for (Tasks& tasks : queues_) {
    for (Task& task : tasks) finish(task, stopped_outcome());
    tasks.clear();
  }
  work_changed_.notify_all();
  work_changed_.wait_for(lock, grace, [&] { return running_.empty(); });
  for (Task& task : running_) task.stop.request_stop();
  work_changed_.wait(lock, [&] { return running_.empty(); });
}

size_t Scheduler::queued() const {
  const std::lock_guard lock(mutex_);
  return waiting();
}

size_t Scheduler::running() const {
  const std::lock_guard lock(mutex_);
  return running_.size();
}

Scheduler::Task& Scheduler::admit(const Job& job, Priority priority) {
  if (draining_) throw catalog::Refusal(v1::Failure::UNAVAILABLE, kStopping);
  auto found = open_.find(job);
  if (found == open_.end()) {
    // Counted by urgency, so that a queue full of warm-ups does not shut a waiting compiler out.
    if ((priority == Priority::warm_up ? waiting() : queue(priority).size()) >= limits_.queued) {
      throw catalog::Refusal(
          v1::Failure::RESOURCE_EXHAUSTED,
          fmt::format("the queue is full: its limit is {} jobs", limits_.queued));
    }
    const auto added = queue(priority).insert(queue(priority).end(), {job, priority});
    found = open_.emplace(job, added).first;
    if (threads_.size() < std::min(slots(Priority::guess), waiting() + running_.size())) {
      threads_.emplace_back([this] { work(); });
    }
  }
  Task& task = *found->second;
  if (task.priority < priority) {
    if (!task.started)
      queue(priority).splice(queue(priority).end(), queue(task.priority), found->second);
    task.priority = priority;
    task.search_priority.set(static_cast<int>(priority));
  }
  if (startable() != nullptr) work_changed_.notify_one();
  return task;
}

void Scheduler::abandon(Task& task) {
  const auto entry = open_.extract(task.job);
  if (task.started) {
    task.stop.request_stop();
  } else {
    queue(task.priority).erase(entry.mapped());
  }
}

void Scheduler::finish(Task& task, const Outcome& outcome) {
  if (!task.waiters.empty() || task.unattended) open_.erase(task.job);
  for (const auto& [ticket, tag] : task.waiters) {
    ticket->tasks_.erase(tag);
    ticket->tried_by_finished_ += task.progress.tried;
    ticket->done_.push_back({tag, outcome});
    ticket->changed_.notify_one();
  }
}

Scheduler::Tasks* Scheduler::startable() {
  for (const Priority priority : {Priority::guess, Priority::interactive, Priority::warm_up}) {
    if (!queue(priority).empty() && running_.size() < slots(priority)) return &queue(priority);
  }
  return nullptr;
}

size_t Scheduler::slots(Priority priority) const {
  return static_cast<size_t>(limits_.concurrency) * (1 + static_cast<size_t>(priority));
}

size_t Scheduler::waiting() const {
  size_t count = 0;
  for (const Tasks& tasks : queues_) count += tasks.size();
  return count;
}

void Scheduler::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_changed_.wait(lock, [&] { return draining_ || startable() != nullptr; });
    if (draining_) return;
    Tasks& from = *startable();
    const auto task = from.begin();
    running_.splice(running_.end(), from, task);
    task->started = true;
    if (startable() != nullptr) work_changed_.notify_one();
    const JobControl control{task->search_priority, task->stop.get_token(),
                             [&](const tuner::Progress& progress) {
                               const std::lock_guard guard(mutex_);
                               task->progress = progress;
                             }};
    lock.unlock();
    const Outcome outcome = runner_(task->job, control);
    lock.lock();
    const bool cut_off = draining_ && outcome.failure.code() == v1::Failure::CANCELLED;
    finish(*task, cut_off ? stopped_outcome() : outcome);
    running_.erase(task);
    if (draining_) work_changed_.notify_all();
  }
}

}  // namespace hone::server
