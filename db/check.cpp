#include <fmt/core.h>

#include <stdexcept>
#include <tuple>

#include "db/sqlite.h"
#include "db/store.h"
#include "proto/problem.h"

namespace hone::db {
namespace {

constexpr size_t kMaxFaults = 100;

void check_structure(Connection& connection, std::vector<std::string>& faults) {
  for (Query row = connection.query("PRAGMA integrity_check(50)"); row.step();) {
    if (row.bytes(0) != "ok") faults.emplace_back(row.bytes(0));
  }
  const int64_t miscounted = connection.integer(
      "SELECT count(*) FROM (SELECT id FROM (SELECT id, -uses AS n FROM blobs"
      " UNION ALL SELECT code_id, 1 FROM records UNION ALL SELECT source_id, 1 FROM records"
      " UNION ALL SELECT candidates_id, 1 FROM records) WHERE id != 0"
      " GROUP BY id HAVING sum(n) != 0)");
  if (miscounted > 0) faults.push_back(fmt::format("{} blobs are missing or unused", miscounted));
  if (connection.integer("SELECT count(*) - (SELECT total(records) FROM devices) FROM records") !=
      0) {
    faults.emplace_back("the count of records by device is wrong");
  }
}

void check_entry(const std::optional<Entry>& entry) {
  if (!entry) throw std::invalid_argument("it cannot be found by its key");
  const v1::Record record = entry->record();
  validate(record);
  if (entry->origin != origin_of(record) ||
      std::tuple(entry->effort, entry->cut_short, entry->pinned) !=
          std::tuple(record.effort(), record.cut_short(), record.pinned())) {
    throw std::invalid_argument("its columns disagree with its summary");
  }
}

// The key itself may be what is damaged.
std::string name_for_fault(const Key& key) {
  try {
    return describe(canonical(Entry{key}.record().problem()));
  } catch (const std::exception&) {
    return "a record with an unreadable key";
  }
}

}  // namespace

void Reader::require_sound_structure() {
  const int64_t bytes = sql().integer("PRAGMA page_count") * sql().integer("PRAGMA page_size");
  if (bytes > int64_t{64} << 20) return;
  Query row = sql().query("PRAGMA quick_check(1)");
  if (row.step() && row.bytes(0) == "ok") return;
  sql().fail(Error::Cause::damaged, "`hone db check` says where");
}

std::vector<std::string> Reader::check() {
  std::vector<std::string> faults;
  try {
    check_structure(sql(), faults);
    for (Query row = sql().query("SELECT key FROM records ORDER BY key");
         faults.size() < kMaxFaults && row.step();) {
      const Key key(row.bytes(0));
      try {
        check_entry(find(key, kWhole));
      } catch (const std::exception& error) {
        faults.push_back(fmt::format("{}: {}", name_for_fault(key), error.what()));
      }
    }
  } catch (const Error& error) {
    faults.emplace_back(error.what());
  }
  return faults;
}

}  // namespace hone::db
