#include "db/pool.h"

#include <utility>

namespace hone::db {

ConnectionPool::ConnectionPool(int limit, Open open, std::chrono::milliseconds linger)
    : open_(std::move(open)), unopened_(limit - 1) {
  idle_.push_back(open_());
  if (linger.count() == 0) return;
  sweeper_ = std::jthread([this, linger](const std::stop_token& stop) { sweep(stop, linger); });
}

Lease ConnectionPool::lease(int spare) {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return std::ssize(idle_) + unopened_ > spare; });
  if (idle_.empty()) {
    idle_.push_back(open_());
    --unopened_;
  }
  // The most recently used has the warmest cache.
  Lease lease(idle_.back().release(),
              [this, sweeps = sweeps_](Connection* connection) { take_back(connection, sweeps); });
  idle_.pop_back();
  return lease;
}

void ConnectionPool::take_back(Connection* connection, int64_t sweeps_at_lease) {
  const std::lock_guard lock(mutex_);
  // One that is always busy would otherwise escape every sweep.
  if (!sweeper_.joinable() || sweeps_ != sweeps_at_lease) {
    connection->roll_back();
  } else if (!std::exchange(lingering_, true)) {
    began_lingering_.notify_one();
  }
  idle_.emplace_back(connection);
  returned_.notify_all();
}

// An open transaction keeps the log from being emptied or, in a file with no log, keeps writers
// out.
void ConnectionPool::sweep(const std::stop_token& stop, std::chrono::milliseconds linger) {
  std::unique_lock lock(mutex_);
  while (began_lingering_.wait(lock, stop, [&] { return lingering_; })) {
    began_lingering_.wait_for(lock, stop, linger, [] { return false; });
    for (const auto& connection : idle_) connection->roll_back();
    lingering_ = false;
    ++sweeps_;
  }
}

}  // namespace hone::db
