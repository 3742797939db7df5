// What the service's calls do, apart from gRPC. A fault of the whole call is thrown; a fault of one
// problem is its result.
#pragma once

#include <functional>

#include "catalog/kinds.h"
#include "db/store.h"
#include "hone/v1/service.pb.h"
#include "server/backend.h"
#include "server/metrics.h"
#include "server/miss_log.h"
#include "server/scheduler.h"

namespace hone::server {

struct Context {
  db::Store& store;
  const catalog::Kinds& kinds;
  Scheduler& scheduler;
  Metrics& metrics;
  // Null on a read-only server.
  MissLog* misses;
  // Null on a server that does not tune.
  Backend* backend;
};

// Whether the client has gone, or its deadline has passed.
using Gone = std::function<bool()>;

void lookup(const Context& context, const v1::LookupRequest& request, const Gone& gone,
            v1::Result& result);

void lookup(const Context& context, const v1::BatchLookupRequest& request, const Gone& gone,
            v1::BatchLookupResponse& response);

void tune(const Context& context, const v1::TuneRequest& request, const Gone& gone,
          const std::function<void(const v1::TuneResponse&)>& send);

}  // namespace hone::server
