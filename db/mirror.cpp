#include "db/mirror.h"

#include <algorithm>
#include <utility>

namespace hone::db {
namespace {

constexpr size_t kMostSharedOrigins = 256;

// With its node in the map, and the allocator's share.
size_t footprint(const Row& row) { return row.bytes.size() + sizeof row + 128; }

}  // namespace

Mirror::Mirror(ConnectionPool& readers, size_t most_bytes)
    : readers_(readers),
      most_bytes_(most_bytes),
      thread_([this](const std::stop_token& stop) { follow(stop); }) {}

std::optional<std::shared_ptr<const Row>> Mirror::find(const Key& key,
                                                       const TableVersion& version) {
  const std::lock_guard lock(mutex_);
  if (version_ == version) {
    const auto found = rows_.find(key);
    return found == rows_.end() ? nullptr : found->second;
  }
  if (version.rows < too_many_rows_ && !std::exchange(behind_, true)) fell_behind_.notify_one();
  return std::nullopt;
}

void Mirror::follow(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (fell_behind_.wait(lock, stop, [&] { return behind_; }) && !stop.stop_requested()) {
    lock.unlock();
    catch_up(stop);
    lock.lock();
    behind_ = false;
  }
}

void Mirror::catch_up(const std::stop_token& stop) {
  std::optional<TableVersion> now;
  try {
    const Lease sql = readers_.lease();
    sql->begin_reading();
    now = table_version(*sql);
    std::unique_lock lock(mutex_);
    const int64_t last_id = std::exchange(version_, std::nullopt).value_or(TableVersion{}).last_id;
    lock.unlock();
    bool whole = add_rows_after(*sql, last_id, stop);
    // Removals leave no trace but in the count.
    if (whole && std::ssize(rows_) != now->rows) {
      clear();
      whole = add_rows_after(*sql, 0, stop) && std::ssize(rows_) == now->rows;
    }
    if (whole) {
      lock.lock();
      version_ = now;
      return;
    }
  } catch (const std::exception&) {
    // Whoever reads the file instead meets the same fault, and reports it.
  }
  if (!now) return;
  clear();
  const std::lock_guard lock(mutex_);
  too_many_rows_ = now->rows;
}

bool Mirror::add_rows_after(Connection& connection, int64_t id, const std::stop_token& stop) {
  const auto may_go_on = [&] { return bytes_ <= most_bytes_ && !stop.stop_requested(); };
  for_each_row_after(connection, id, [&](Row row) {
    add(std::move(row));
    return may_go_on();
  });
  return may_go_on();
}

void Mirror::add(Row row) {
  const auto same = std::find_if(origins_.rbegin(), origins_.rend(),
                                 [&](const auto& origin) { return *origin == *row.origin; });
  if (same != origins_.rend()) {
    row.origin = *same;
  } else {
    if (origins_.size() == kMostSharedOrigins) origins_.clear();
    origins_.push_back(row.origin);
  }
  if (const auto replaced = rows_.extract(row.key())) bytes_ -= footprint(*replaced.mapped());
  bytes_ += footprint(row);
  const auto kept = std::make_shared<const Row>(std::move(row));
  rows_.emplace(kept->key(), kept);
}

void Mirror::clear() {
  rows_.clear();
  bytes_ = 0;
}

}  // namespace hone::db
