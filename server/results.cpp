#include "server/results.h"

#include <fmt/core.h>

#include <utility>

#include "catalog/failure.h"
#include "catalog/standing.h"
#include "proto/problem.h"
#include "proto/rpc/channel.h"

namespace hone::server {

void require_argument(bool holds, const char* otherwise) {
  if (!holds) throw catalog::Refusal(v1::Failure::INVALID_ARGUMENT, otherwise);
}

void require_batch_size(int problems) {
  if (problems <= rpc::kMaxProblemsPerCall) return;
  throw catalog::Refusal(v1::Failure::INVALID_ARGUMENT,
                         fmt::format("problems: {} are past the limit of {} a call", problems,
                                     rpc::kMaxProblemsPerCall));
}

Job job_for(const v1::Problem& problem, const catalog::Kind& kind, const v1::Target& target) {
  return {db::key_of(canonical(problem), kind.device(), target.timing_mode()), kind.compiler()};
}

void set_record(v1::Result& result, v1::Result::Status status, db::Entry entry, const Job& job) {
  catalog::set_standing(result, status, entry, job.compiler);
  auto& verbatim = *v1::Result::GetReflection()->MutableUnknownFields(&result);
  *verbatim.AddLengthDelimited(v1::Result::kRecordFieldNumber) = std::move(entry.wire);
}

void set_outcome(v1::Result& result, const Outcome& outcome, const Job& job, db::Parts parts,
                 db::Store& store) {
  if (outcome.status == v1::Result::FAILED) return catalog::set_failure(result, outcome.failure);
  try {
    auto entry = store.read().find(job.key, parts);
    if (!entry)
      throw catalog::Refusal(v1::Failure::INTERNAL, "its record was pruned as soon as it was made");
    set_record(result, outcome.status, std::move(*entry), job);
  } catch (const std::exception&) {
    catalog::set_failure(result, catalog::current_failure());
  }
}

}  // namespace hone::server
