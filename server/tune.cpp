#include <optional>
#include <utility>

#include "catalog/failure.h"
#include "catalog/standing.h"
#include "server/calls.h"
#include "server/results.h"

namespace hone::server {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{200};
constexpr double kMaxBudgetSeconds = 1e6;
constexpr int kMaxCandidates = 100'000;

void validate_request(const v1::TuneRequest& request) {
  require_batch_size(request.problems_size());
  require_argument(v1::Effort_IsValid(request.effort()), "effort: unknown value");
  require_argument(v1::TuneRequest::Priority_IsValid(request.priority()),
                   "priority: unknown value");
  require_argument(request.budget_seconds() >= 0 && request.budget_seconds() <= kMaxBudgetSeconds,
                   "budgetSeconds: must be between 0 and 1000000");
  require_argument(request.candidates() >= 0 && request.candidates() <= kMaxCandidates,
                   "candidates: must be between 0 and 100000");
}

Priority priority_of(const v1::TuneRequest& request) {
  const bool interactive = request.priority() == v1::TuneRequest::PRIORITY_UNSPECIFIED
                               ? request.problems_size() == 1
                               : request.priority() == v1::TuneRequest::INTERACTIVE;
  return interactive ? Priority::interactive : Priority::warm_up;
}

class TuneCall {
 public:
  TuneCall(const Context& context, const v1::TuneRequest& request,
           const std::function<void(const v1::TuneResponse&)>& send)
      : context_(context), request_(request), send_(send), ticket_(context.scheduler) {
    db::Reader reader = context.store.read();
    kinds_ = context.kinds.matching(request.target(), reader);
    if (kinds_.empty()) kinds_.emplace_back();
  }

  void run(const Gone& gone) {
    // Everything is queued before anything is sent, so that a slow reader does not idle the GPU.
    std::vector<Scheduler::Ticket::Done> ready;
    for (int index = 0; index < request_.problems_size(); ++index) {
      for (const catalog::Kind& kind : kinds_) {
        if (auto outcome = start(index, kind)) ready.push_back({slots_.size() - 1, *outcome});
      }
    }
    send_progress();
    while (!gone()) {
      for (size_t i = 0; i < ready.size() && !gone(); ++i) send_result(ready[i]);
      if (!ticket_.pending()) return;
      if (std::chrono::steady_clock::now() >= next_progress_) send_progress();
      ready = ticket_.wait(kPollInterval);
    }
  }

 private:
  struct Slot {
    int index;
    Job job;
  };

  // The outcome, where it is known without tuning.
  std::optional<Outcome> start(int index, const catalog::Kind& kind) {
    Job& job = slots_.emplace_back(Slot{index}).job;
    try {
      job = job_for(request_.problems(index), kind, request_.target());
      if (request_.effort() != v1::EFFORT_UNSPECIFIED) job.effort = request_.effort();
      job.budget_seconds = request_.budget_seconds();
      job.candidates = request_.candidates();
      job.force = request_.force();
      const auto stored = context_.store.read().find(job.key);
      if (stored && job.settled_by(*stored)) return Outcome{v1::Result::CACHED};
      if (kind.count() == 0)
        throw catalog::Refusal(v1::Failure::FAILED_PRECONDITION, why_not_tuned());
    } catch (const std::exception&) {
      return Outcome{.failure = catalog::current_failure()};
    }
    ticket_.submit(job, priority_of(request_), slots_.size() - 1);
    return std::nullopt;
  }

  [[nodiscard]] const char* why_not_tuned() const {
    return context_.misses == nullptr ? "it is not cached, and the server is read-only"
                                      : "it is not cached, and the server has no such device";
  }

  void send_result(const Scheduler::Ticket::Done& done) {
    const Slot& slot = slots_[done.tag];
    v1::TuneResponse response;
    v1::Result& result = *response.mutable_result();
    result.set_index(slot.index);
    result.set_label(request_.problems(slot.index).label());
    set_outcome(result, done.outcome, slot.job, catalog::parts_of(request_.include()),
                context_.store);
    send_(response);
    ++sent_;
  }

  void send_progress() {
    v1::TuneResponse response;
    v1::Progress& progress = *response.mutable_progress() = ticket_.progress();
    progress.set_results_sent(sent_);
    progress.set_results_total(request_.problems_size() * static_cast<int>(kinds_.size()));
    send_(response);
    next_progress_ = std::chrono::steady_clock::now() + kProgressInterval;
  }

  const Context& context_;
  const v1::TuneRequest& request_;
  const std::function<void(const v1::TuneResponse&)>& send_;
  std::vector<catalog::Kind> kinds_;
  std::vector<Slot> slots_;
  Scheduler::Ticket ticket_;
  int sent_ = 0;
  std::chrono::steady_clock::time_point next_progress_;
};

}  // namespace

void tune(const Context& context, const v1::TuneRequest& request, const Gone& gone,
          const std::function<void(const v1::TuneResponse&)>& send) {
  validate_request(request);
  TuneCall(context, request, send).run(gone);
}

}  // namespace hone::server
