#include <utility>

#include "db/blobs.h"
#include "db/codec.h"
#include "db/neighbours.h"
#include "db/sqlite.h"
#include "db/store.h"

namespace hone::db {
namespace {

void count_device(Connection& connection, const v1::Device& device, int64_t change) {
  connection.run(
      "INSERT INTO devices VALUES (?1, ?2) ON CONFLICT DO UPDATE SET records = records + ?2",
      Bytes{device.SerializeAsString()}, change);
}

}  // namespace

Writer::Put Writer::put(v1::Record record, const Judge& judge) {
  if (record.timing_mode() == v1::TIMING_MODE_UNSPECIFIED) record.set_timing_mode(v1::COLD_WEIGHTS);
  if (record.effort() == v1::EFFORT_UNSPECIFIED) record.set_effort(v1::STANDARD);
  const Key key = key_of(record);
  const auto old = find(key);
  if (old && !better(record, old->record(), judge)) return Put::kept;
  if (old) remove(key);
  if (record.effort() != v1::BEST_GUESS && !record.cut_short() &&
      judge(origin_of(record)) == Standing::current) {
    forget_miss(key);
  }
  insert(key, std::move(record));
  return old ? Put::replaced : Put::added;
}

bool Writer::remove(const Key& key) {
  {
    Query row =
        sql().query("DELETE FROM records WHERE key = ? RETURNING code_id, source_id, candidates_id",
                    Bytes{key});
    if (!row.step()) return false;
    for (int column = 0; column < 3; ++column) release_blob(sql(), row.integer(column));
  }
  count_device(sql(), Entry{key}.record().device(), -1);
  return true;
}

bool Writer::set_pinned(const Key& key, bool pinned) {
  const auto entry = find(key, kWhole);
  if (!entry) return false;
  v1::Record record = entry->record();
  record.set_pinned(pinned);
  remove(key);
  insert(key, std::move(record));
  if (pinned) forget_miss(key);
  return true;
}

void Writer::note_misses(const std::vector<std::pair<Key, int64_t>>& lookups) {
  int64_t room = kMaxMisses - sql().integer("SELECT count(*) FROM misses");
  for (const auto& [key, count] : lookups) {
    sql().run("UPDATE misses SET lookups = lookups + ? WHERE key = ?", count, Bytes{key});
    if (sql().integer("SELECT changes()") == 0 && room-- > 0) {
      sql().run("INSERT INTO misses VALUES (?, ?)", Bytes{key}, count);
    }
  }
}

void Writer::forget_miss(const Key& key) {
  sql().run("DELETE FROM misses WHERE key = ?", Bytes{key});
}

void Writer::commit() { sql().run("COMMIT"); }

void Writer::insert(const Key& key, v1::Record record) {
  const Origin origin = origin_of(record);
  v1::Plan& plan = *record.mutable_plan();
  v1::Record tried;
  tried.mutable_candidates()->Swap(record.mutable_candidates());
  const int64_t code_id = acquire_blob(sql(), plan.code_object());
  const int64_t source_id =
      acquire_blob(sql(), plan.source(), origin.family + ' ' + origin.kernels_digest);
  const int64_t candidates_id = acquire_blob(sql(), tried.SerializeAsString());
  count_device(sql(), record.device(), 1);
  const int64_t kin = kin_of(record);
  const int64_t size = size_of(record.problem());

  plan.clear_code_object();
  plan.clear_source();
  const std::string bare_plan = plan.SerializeAsString();
  record.clear_plan();
  record.clear_problem();
  record.clear_device();
  record.clear_timing_mode();
  const std::string summary = record.SerializeAsString();
  const uint32_t key_hash = checksum(key);
  sql().run("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            Bytes{key}, key_hash, Bytes{summary}, Bytes{bare_plan},
            checksum(bare_plan, checksum(summary, key_hash)), code_id, source_id, candidates_id,
            origin.family, origin.family_revision, origin.kernels_digest, origin.compiler,
            record.effort(), record.cut_short(), record.pinned(), kin, size);
}

}  // namespace hone::db
