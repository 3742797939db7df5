// Notes misses for the next warm-up without making a lookup wait for the disk.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <thread>

#include "db/store.h"
#include "server/job.h"

namespace hone::server {

class MissLog {
 public:
  // Writes about once a second, and when destroyed.
  explicit MissLog(db::Store& store);

  // `job` is what would make the lookup a fresh hit.
  void note(const Job& job);

  // Throws db::Error.
  void flush();

 private:
  void flush_until(const std::stop_token& stop);

  db::Store& store_;
  // Held through a flush, so that one that finds nothing to write still follows the one that did.
  std::mutex flushing_;
  std::mutex mutex_;
  std::map<Job, int64_t> lookups_;
  std::condition_variable_any pause_;
  std::jthread thread_;
};

}  // namespace hone::server
