#include "tuner/workers/pool.h"

#include <fmt/format.h>

#include <algorithm>

#include "tuner/tuner.h"
#include "tuner/workers/process.h"

namespace hone::tuner {
namespace {

constexpr int kWorkerAttempts = 3;

wire::Reply verdict_on_loss(const wire::Task& task, const WorkerLost& loss) {
  v1::Candidate result;
  result.set_outcome(task.has_compile()                           ? v1::Candidate::COMPILE_FAILED
                     : loss.cause == WorkerLost::Cause::timed_out ? v1::Candidate::TIMED_OUT
                                                                  : v1::Candidate::CRASHED);
  result.set_detail(loss.what());
  wire::Reply reply;
  for (int i = 0; i < std::max(task.plans_size(), 1); ++i) *reply.add_results() = result;
  return reply;
}

wire::Reply call_replacing(std::optional<Process>& process, const char* role, const Cores& cores,
                           const wire::Task& task, const std::stop_token& stop) {
  for (int attempt = 1;; ++attempt) {
    if (!process) process.emplace(role, cores);
    try {
      return process->call(task, stop);
    } catch (const Cancelled&) {
      process.reset();
      throw;
    } catch (const WorkerLost& loss) {
      process.reset();
      if (loss.candidate_at_fault && loss.cause != WorkerLost::Cause::signalled) {
        return verdict_on_loss(task, loss);
      }
      if (attempt < kWorkerAttempts) continue;
      // Such as a source that always runs the compiler out of memory.
      if (loss.candidate_at_fault) return verdict_on_loss(task, loss);
      throw std::runtime_error(fmt::format("{} failed {} times: {}", role, attempt, loss.what()));
    }
  }
}

}  // namespace

wire::Reply& Answer::reply() {
  if (error) std::rethrow_exception(error);
  switch (message.refusal()) {
    case wire::Reply::UNAVAILABLE:
      throw Unavailable(message.reason());
    case wire::Reply::INVALID_ARGUMENT:
      throw std::invalid_argument(message.reason());
    case wire::Reply::OUT_OF_MEMORY:
      throw OutOfMemory(message.reason());
    default:
      return message;
  }
}

void Inbox::post(Answer answer) {
  const std::lock_guard lock(mutex_);
  answers_.push_back(std::move(answer));
  arrived_.notify_one();
}

std::optional<Answer> Inbox::take(const std::stop_token& stop,
                                  std::optional<Clock::time_point> deadline) {
  std::unique_lock lock(mutex_);
  const auto any = [this] { return !answers_.empty(); };
  const bool arrived =
      deadline ? arrived_.wait_until(lock, stop, *deadline, any) : arrived_.wait(lock, stop, any);
  if (stop.stop_requested()) throw Cancelled();
  if (!arrived) return std::nullopt;
  Answer answer = std::move(answers_.front());
  answers_.pop_front();
  return answer;
}

Pool::Pool(const char* role, int workers, const Cores& cores) : role_(role), cores_(cores) {
  threads_.reserve(workers);
  for (int i = 0; i < workers; ++i) {
    threads_.emplace_back([this](const std::stop_token& closing) { serve(closing); });
  }
}

// The workers then exit side by side instead of in turn.
Pool::~Pool() {
  for (auto& thread : threads_) thread.request_stop();
}

void Pool::submit(const Caller& caller, wire::Task task, std::shared_ptr<Inbox> inbox, size_t tag) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back({std::move(task), caller, std::move(inbox), tag});
  queued_.notify_one();
}

wire::Reply Pool::call(const Caller& caller, wire::Task task) {
  const auto inbox = std::make_shared<Inbox>();
  submit(caller, std::move(task), inbox);
  return std::move(inbox->take(caller.stop)->reply());
}

std::optional<Pool::Job> Pool::next_job(const std::stop_token& closing) {
  std::unique_lock lock(mutex_);
  queued_.wait(lock, closing, [this] { return !jobs_.empty(); });
  if (closing.stop_requested()) return std::nullopt;
  const auto rank = [](const Job& job) {
    return std::pair{-int64_t{job.caller.priority.level()}, job.caller.ticket};
  };
  const auto first = std::min_element(
      jobs_.begin(), jobs_.end(), [&](const Job& a, const Job& b) { return rank(a) < rank(b); });
  Job job = std::move(*first);
  jobs_.erase(first);
  return job;
}

void Pool::serve(const std::stop_token& closing) {
  std::optional<Process> process;
  while (auto job = next_job(closing)) {
    if (job->caller.stop.stop_requested()) continue;
    Answer answer{job->tag, Clock::now()};
    try {
      answer.message = call_replacing(process, role_, cores_, job->task, job->caller.stop);
    } catch (const std::exception&) {
      answer.error = std::current_exception();
    }
    answer.milliseconds =
        std::chrono::duration<double, std::milli>(Clock::now() - answer.started).count();
    job->inbox->post(std::move(answer));
  }
}

}  // namespace hone::tuner
