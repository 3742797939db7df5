// A record as the `records` table holds it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "db/sqlite.h"
#include "db/store.h"

namespace hone::db {

// Rows are added and removed but never changed, and no id is used twice, so this tells any two
// states of the table apart.
struct TableVersion {
  int64_t last_id = 0, rows = 0;

  bool operator==(const TableVersion&) const = default;
};

TableVersion table_version(Connection& connection);

struct Row {
  // The key, the summary and the plan, checked against their checksum.
  std::string bytes;
  size_t key_bytes = 0, plan_bytes = 0;
  int64_t code_id = 0, source_id = 0, candidates_id = 0;
  std::shared_ptr<const Origin> origin;
  v1::Effort effort{};
  bool cut_short = false, pinned = false;

  [[nodiscard]] std::string_view key() const { return {bytes.data(), key_bytes}; }

  // `connection` must see the table in a state that has this row.
  [[nodiscard]] Entry entry(Connection& connection, Parts parts) const;
};

// Null if there is none.
std::shared_ptr<const Row> find_row(Connection& connection, const Key& key);

// Oldest first, until `visit` returns false.
void for_each_row_after(Connection& connection, int64_t id, const std::function<bool(Row)>& visit);

}  // namespace hone::db
