#pragma once

#include "db/store.h"
#include "server/backend.h"
#include "server/metrics.h"
#include "server/scheduler.h"

namespace hone::server {

// Tunes one problem, starting from its neighbours' winners, and stores the record. The outcome is
// TUNED only once that is committed.
Outcome run_job(const Job& job, const JobControl& control, Backend& backend, db::Store& store,
                Metrics& metrics);

}  // namespace hone::server
