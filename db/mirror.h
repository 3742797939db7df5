// The `records` table in memory, for a daemon's lookups.
#pragma once

#include <condition_variable>
#include <limits>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "db/pool.h"
#include "db/row.h"

namespace hone::db {

// It answers only a reader that sees the very state that it holds. Any other reads the file, and
// makes the mirror catch up on a thread of its own.
class Mirror {
 public:
  // A table that is larger than `most_bytes`, or damaged, is not held.
  Mirror(ConnectionPool& readers, size_t most_bytes);

  // Empty if it cannot say, and null if there is no such row.
  std::optional<std::shared_ptr<const Row>> find(const Key& key, const TableVersion& version);

 private:
  void follow(const std::stop_token& stop);
  void catch_up(const std::stop_token& stop);
  bool add_rows_after(Connection& connection, int64_t id, const std::stop_token& stop);
  void add(Row row);
  void clear();

  ConnectionPool& readers_;
  const size_t most_bytes_;

  std::mutex mutex_;
  std::condition_variable_any fell_behind_;
  bool behind_ = true;
  int64_t too_many_rows_ = std::numeric_limits<int64_t>::max();
  // While this is empty, the members below are the thread's alone.
  std::optional<TableVersion> version_;

  std::unordered_map<std::string_view, std::shared_ptr<const Row>> rows_;
  // Most rows share one of a few.
  std::vector<std::shared_ptr<const Origin>> origins_;
  size_t bytes_ = 0;
  std::jthread thread_;
};

}  // namespace hone::db
