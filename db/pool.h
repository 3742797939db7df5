// The connections of one Store.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "db/sqlite.h"
#include "db/store.h"

namespace hone::db {

// Opens connections as they are needed, up to a limit that bounds the memory of their caches.
class ConnectionPool {
 public:
  using Open = std::function<std::unique_ptr<Connection>()>;

  // With `linger`, a transaction stays open about that long after its lease.
  ConnectionPool(int limit, Open open, std::chrono::milliseconds linger = {});

  // Waits until there is one for the caller and `spare` for others.
  Lease lease(int spare = 0);

 private:
  void take_back(Connection* connection, int64_t sweeps_at_lease);
  void sweep(const std::stop_token& stop, std::chrono::milliseconds linger);

  Open open_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_;
  int unopened_;

  bool lingering_ = false;
  int64_t sweeps_ = 0;
  std::condition_variable_any began_lingering_;
  std::jthread sweeper_;
};

}  // namespace hone::db
