#include "server/miss_log.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "server/log.h"

namespace hone::server {

MissLog::MissLog(db::Store& store)
    : store_(store), thread_([this](const std::stop_token& stop) { flush_until(stop); }) {}

void MissLog::note(const Job& job) {
  const std::lock_guard lock(mutex_);
  if (std::ssize(lookups_) < db::Writer::kMaxMisses) ++lookups_[job];
}

void MissLog::flush() {
  const std::lock_guard one_at_a_time(flushing_);
  std::map<Job, int64_t> noted;
  {
    const std::lock_guard lock(mutex_);
    noted.swap(lookups_);
  }
  if (noted.empty()) return;

  db::Writer writer = store_.write();
  std::vector<std::pair<db::Key, int64_t>> open;
  for (const auto& [job, count] : noted) {
    const auto tuned_since = writer.find(job.key);
    if (!tuned_since || !job.settled_by(*tuned_since)) open.emplace_back(job.key, count);
  }
  writer.note_misses(open);
  writer.commit();
}

void MissLog::flush_until(const std::stop_token& stop) {
  for (bool last = false; !last;) {
    {
      std::unique_lock lock(mutex_);
      last = pause_.wait_for(lock, stop, std::chrono::seconds(1),
                             [&] { return stop.stop_requested(); });
    }
    try {
      flush();
    } catch (const std::exception& error) {
      spdlog::warn("misses_not_recorded error={}", log_text(error.what()));
    }
  }
}

}  // namespace hone::server
