#pragma once

#include <string>

#include "db/store.h"
#include "hone/v1/service.pb.h"

namespace hone::server {

// One problem on one kind of device, and how hard to search.
struct Job {
  db::Key key;
  // The one loaded for that kind; empty where the server cannot tune for it.
  std::string compiler;
  v1::Effort effort = v1::STANDARD;
  double budget_seconds = 0;
  int candidates = 0;
  bool force = false;

  auto operator<=>(const Job&) const = default;

  // Whether searching could not improve on a stored record.
  [[nodiscard]] bool settled_by(const db::Entry& entry) const;
};

// A job's record is not here: whoever waited reads the parts it wants from the database.
struct Outcome {
  // TUNED, CACHED or FAILED.
  v1::Result::Status status = v1::Result::FAILED;
  v1::Failure failure;
};

}  // namespace hone::server
