#include <fmt/core.h>

#include <utility>

#include "catalog/failure.h"
#include "catalog/standing.h"
#include "proto/rpc/channel.h"
#include "server/calls.h"
#include "server/results.h"

namespace hone::server {
namespace {

// The lookups of one call.
class Lookups {
 public:
  template <typename Request>
  Lookups(const Context& context, const Request& request, db::Store::Length length)
      : context_(context),
        target_(request.target()),
        parts_(catalog::parts_of(request.include())),
        on_miss_(request.on_miss()),
        fresh_(request.fresh()),
        reader_(context.store.read(length)),
        kind_(context.kinds.one(target_, *reader_)) {
    require_argument(v1::OnMiss_IsValid(on_miss_), "onMiss: unknown value");
    if (context.backend != nullptr) context.backend->make_room();
  }

  // `result` must last until `finish`.
  void add(const v1::Problem& problem, v1::Result& result) {
    if (!problem.label().empty()) result.set_label(problem.label());
    try {
      answer(job_for(problem, kind_, target_), result);
    } catch (const std::exception&) {
      catalog::set_failure(result, catalog::current_failure());
    }
    account(result);
  }

  // Waits for the guesses, if any.
  void finish(const Gone& gone) {
    reader_.reset();
    if (guesses_.empty()) return;
    Scheduler::Ticket ticket(context_.scheduler);
    for (size_t i = 0; i < guesses_.size(); ++i) {
      Job guess = guesses_[i].first;
      guess.effort = v1::BEST_GUESS;
      ticket.submit(guess, Priority::guess, i);
    }
    while (ticket.pending() && !gone()) {
      for (const auto& done : ticket.wait(kPollInterval)) {
        const auto& [job, result] = guesses_[done.tag];
        set_outcome(*result, done.outcome, job, parts_, context_.store);
        require_room(*result);
      }
    }
    // Only now, so that the searches do not take the compilers from the guesses.
    for (const auto& [job, result] : guesses_) context_.scheduler.submit_unattended(job);
  }

 private:
  void answer(Job job, v1::Result& result) {
    auto entry = reader_->find(job.key, parts_);
    const catalog::Worth worth = catalog::worth_of(entry, job.compiler);
    const bool improvable = worth < catalog::Worth::fresh && !(entry && entry->pinned);
    if (worth >= catalog::worth_wanted(fresh_)) {
      set_record(result, v1::Result::CACHED, std::move(*entry), job);
    } else {
      result.set_status(v1::Result::MISS);
    }
    if (!improvable) return;

    if (context_.misses != nullptr && kind_.has_device()) context_.misses->note(job);
    if (kind_.count() == 0 || on_miss_ < v1::QUEUE) return;
    if (on_miss_ == v1::GUESS && worth == catalog::Worth::nothing && !fresh_) {
      guesses_.emplace_back(std::move(job), &result);
    } else {
      context_.scheduler.submit_unattended(job);
    }
  }

  void account(const v1::Result& result) {
    context_.metrics.count_lookup(result);
    require_room(result);
  }

  void require_room(const v1::Result& result) {
    constexpr size_t kFramingBytes = 8;
    reply_bytes_ += result.ByteSizeLong() + kFramingBytes;
    if (reply_bytes_ <= rpc::kMaxReplyBytes) return;
    throw catalog::Refusal(
        v1::Failure::RESOURCE_EXHAUSTED,
        fmt::format("the reply is past the limit of {} MiB: ask for fewer problems, or "
                    "fetch code objects with GetBlob",
                    rpc::kMaxReplyBytes >> 20));
  }

  const Context& context_;
  const v1::Target& target_;
  const db::Parts parts_;
  const v1::OnMiss on_miss_;
  const bool fresh_;
  // Let go before any waiting: there are only a few connections.
  std::optional<db::Reader> reader_;
  const catalog::Kind kind_;
  std::vector<std::pair<Job, v1::Result*>> guesses_;
  size_t reply_bytes_ = 0;
};

}  // namespace

void lookup(const Context& context, const v1::LookupRequest& request, const Gone& gone,
            v1::Result& result) {
  Lookups lookups(context, request, db::Store::Length::brief);
  lookups.add(request.problem(), result);
  lookups.finish(gone);
  if (result.has_failure())
    throw catalog::Refusal(result.failure().code(), result.failure().message());
}

void lookup(const Context& context, const v1::BatchLookupRequest& request, const Gone& gone,
            v1::BatchLookupResponse& response) {
  require_batch_size(request.problems_size());
  Lookups lookups(context, request, db::Store::Length::extended);
  response.mutable_results()->Reserve(request.problems_size());
  for (int i = 0; i < request.problems_size(); ++i) {
    v1::Result& result = *response.add_results();
    result.set_index(i);
    lookups.add(request.problems(i), result);
  }
  lookups.finish(gone);
}

}  // namespace hone::server
