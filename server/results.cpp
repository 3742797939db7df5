#include "server/results.h"

#include <fmt/core.h>

#include <utility>

#include "proto/problem.h"
#include "proto/rpc/channel.h"
#include "server/failure.h"
#include "server/standing.h"

namespace hone::server {

void require_argument(bool holds, const char* otherwise) {
  if (!holds) throw Refusal(v1::Failure::INVALID_ARGUMENT, otherwise);
}

void require_batch_size(int problems) {
  if (problems <= rpc::max_problems_per_call) return;
  throw Refusal(v1::Failure::INVALID_ARGUMENT,
                fmt::format("problems: {} are past the limit of {} a call", problems,
                            rpc::max_problems_per_call));
}

Job job_for(const v1::Problem& problem, const Kind& kind, const v1::Target& target) {
  return {db::key_of(canonical(problem), kind.device(), target.timing_mode()), kind.compiler()};
}

db::Parts parts_of(const v1::Include& include) {
  return {include.code_object(), include.source(), include.candidates()};
}

void set_record(v1::Result& result, v1::Result::Status status, db::Entry entry, const Job& job) {
  result.set_status(entry.effort == v1::BEST_GUESS ? v1::Result::UNTUNED : status);
  result.set_stale(standing(entry.origin, job.compiler) == db::Standing::stale);
  auto& verbatim = *v1::Result::GetReflection()->MutableUnknownFields(&result);
  *verbatim.AddLengthDelimited(v1::Result::kRecordFieldNumber) = std::move(entry.wire);
}

void set_failure(v1::Result& result, v1::Failure failure) {
  result.set_status(v1::Result::FAILED);
  *result.mutable_failure() = std::move(failure);
}

void set_outcome(v1::Result& result, const Outcome& outcome, const Job& job, db::Parts parts,
                 db::Store& store) {
  if (outcome.status == v1::Result::FAILED) return set_failure(result, outcome.failure);
  try {
    auto entry = store.read().find(job.key, parts);
    if (!entry)
      throw Refusal(v1::Failure::INTERNAL, "its record was pruned as soon as it was made");
    set_record(result, outcome.status, std::move(*entry), job);
  } catch (const std::exception&) {
    set_failure(result, current_failure());
  }
}

}  // namespace hone::server
