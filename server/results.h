// The steps that lookups and tunings share.
#pragma once

#include <chrono>
#include <string>

#include "catalog/kinds.h"
#include "db/store.h"
#include "hone/v1/service.pb.h"
#include "server/job.h"

namespace hone::server {

// How soon a waiting call notices that its client has gone.
inline constexpr std::chrono::milliseconds kPollInterval{25};

// Throws Refusal with INVALID_ARGUMENT.
void require_argument(bool holds, const char* otherwise);

// Throws Refusal if a call carries too many problems.
void require_batch_size(int problems);

// A standard search. Throws InvalidProblem.
Job job_for(const v1::Problem& problem, const catalog::Kind& kind, const v1::Target& target);

// The record goes in as it is stored, unparsed: `result.record()` stays empty on this side of the
// wire.
void set_record(v1::Result& result, v1::Result::Status status, db::Entry entry, const Job& job);

// Sets the failure of a finished job, or reads the record that it left.
void set_outcome(v1::Result& result, const Outcome& outcome, const Job& job, db::Parts parts,
                 db::Store& store);

}  // namespace hone::server
