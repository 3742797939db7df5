#include <algorithm>
#include <set>
#include <utility>

#include "db/blobs.h"
#include "db/mirror.h"
#include "db/neighbours.h"
#include "db/row.h"
#include "db/sqlite.h"
#include "db/store.h"

namespace hone::db {
namespace {

// Further than this, a winner says less about a shape than the cost model does.
constexpr double kFarthestNeighbour = 6;

constexpr const char* kDisorder = "its keys are out of order";

template <typename Message>
Message parsed(std::string_view wire) {
  Message message;
  if (!message.ParseFromArray(wire.data(), static_cast<int>(wire.size()))) {
    throw Error(Error::Cause::damaged, "the database is damaged: a record is unreadable");
  }
  return message;
}

// What every lookup asks, kept for the length of a read transaction.
struct Census {
  std::optional<TableVersion> version;
  std::optional<std::vector<DeviceCount>> devices;
};

template <typename Value, typename Read>
Value remembered(Connection& connection, std::optional<Value> Census::*member, const Read& read) {
  std::any* memo = connection.memo();
  if (memo == nullptr) return read();
  if (!memo->has_value()) *memo = Census();
  std::optional<Value>& value = std::any_cast<Census&>(*memo).*member;
  if (!value) value = read();
  return *value;
}

}  // namespace

v1::Record Entry::record() const { return parsed<v1::Record>(wire); }

std::optional<Entry> Reader::find(const Key& key, Parts parts) {
  std::optional<std::shared_ptr<const Row>> row;
  if (mirror_ != nullptr) {
    row = mirror_->find(key,
                        remembered(sql(), &Census::version, [&] { return table_version(sql()); }));
  }
  if (!row) row = find_row(sql(), key);
  if (*row == nullptr) return std::nullopt;
  return (*row)->entry(sql(), parts);
}

std::optional<std::string> Reader::blob(const std::string& digest) {
  const int64_t id = sql().integer("SELECT id FROM blobs WHERE digest = ?", digest);
  if (id == 0) return std::nullopt;
  return read_blob(sql(), id);
}

Key Reader::next_key(const Key& key, Side side) {
  const bool after = side == Side::after;
  const std::string_view from = key.empty() && !after ? std::string_view("\xFF") : key;
  Query row = sql().query(after ? "SELECT key FROM records WHERE key > ? ORDER BY key LIMIT 1"
                                : "SELECT key FROM records WHERE key < ? ORDER BY key DESC LIMIT 1",
                          Bytes{from});
  if (!row.step()) return {};
  const std::string_view next = row.bytes(0);
  if (after ? next <= from : next >= from) sql().fail(Error::Cause::damaged, kDisorder);
  return Key(next);
}

void Reader::for_each(Parts parts,
                      const std::function<bool(const Key&, const v1::Record&)>& visit) {
  // One query a step, so that no cursor is open while `visit` writes.
  for (Key key = next_key({}); !key.empty(); key = next_key(key)) {
    const auto entry = find(key, parts);
    if (!entry) sql().fail(Error::Cause::damaged, kDisorder);
    if (!visit(key, entry->record())) return;
  }
}

std::vector<DeviceCount> Reader::devices() {
  return remembered(sql(), &Census::devices, [&] {
    std::vector<DeviceCount> kinds;
    Query row =
        sql().query("SELECT device, records FROM devices WHERE records > 0 ORDER BY device");
    while (row.step()) kinds.push_back({parsed<v1::Device>(row.bytes(0)), row.integer(1)});
    return kinds;
  });
}

std::vector<v1::Candidate> Reader::neighbours(const Key& key, size_t most) {
  const auto wanted = parsed<v1::Record>(key);
  std::vector<std::pair<double, Key>> near;
  Query row = sql().query(
      "SELECT * FROM (SELECT key FROM records WHERE kin = ?1 AND size >= ?2 ORDER BY size LIMIT 64)"
      " UNION ALL SELECT * FROM"
      " (SELECT key FROM records WHERE kin = ?1 AND size < ?2 ORDER BY size DESC LIMIT 64)",
      kin_of(wanted), size_of(wanted.problem()));
  while (row.step()) {
    const double apart = distance(wanted.problem(), parsed<v1::Record>(row.bytes(0)).problem());
    if (apart <= kFarthestNeighbour)
      near.emplace_back(row.bytes(0) == key ? -1 : apart, row.bytes(0));
  }
  std::sort(near.begin(), near.end());

  std::vector<v1::Candidate> winners;
  std::set<std::pair<std::string, std::string>> seen;
  for (size_t i = 0; i < near.size() && winners.size() < most; ++i) {
    const auto entry = find(near[i].second);
    if (!entry || entry->effort == v1::BEST_GUESS) continue;
    v1::Candidate winner = entry->record().winner();
    if (seen.emplace(winner.family(), winner.config()).second) winners.push_back(std::move(winner));
  }
  return winners;
}

std::vector<v1::Problem> Reader::misses(const v1::Device& device, v1::TimingMode mode,
                                        size_t most) {
  std::vector<v1::Problem> problems;
  Query row = sql().query("SELECT key, min(lookups, 2147483647) FROM misses ORDER BY 2 DESC, 1");
  while (problems.size() < most && row.step()) {
    v1::Problem problem = parsed<v1::Record>(row.bytes(0)).problem();
    if (key_of(problem, device, mode) != row.bytes(0)) continue;
    problem.set_count(static_cast<int>(row.integer(1)));
    problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace hone::db
