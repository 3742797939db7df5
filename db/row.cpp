#include "db/row.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "db/blobs.h"
#include "db/codec.h"

#define SELECT_ROWS                                                                  \
  "SELECT key, summary, plan, checksum, code_id, source_id, candidates_id, family, " \
  "family_revision, kernels_digest, compiler, effort, cut_short, pinned FROM records "

namespace hone::db {
namespace {

// A tag and a length.
constexpr size_t kMaxFieldHeadBytes = 16;

Row row_of(const Connection& connection, const Query& columns) {
  const std::string_view key = columns.bytes(0), summary = columns.bytes(1),
                         plan = columns.bytes(2);
  Row row{.key_bytes = key.size(),
          .plan_bytes = plan.size(),
          .code_id = columns.integer(4),
          .source_id = columns.integer(5),
          .candidates_id = columns.integer(6),
          .origin = std::make_shared<Origin>(
              Origin{std::string(columns.bytes(7)), static_cast<int>(columns.integer(8)),
                     std::string(columns.bytes(9)), std::string(columns.bytes(10))}),
          .effort = static_cast<v1::Effort>(columns.integer(11)),
          .cut_short = columns.integer(12) != 0,
          .pinned = columns.integer(13) != 0};
  row.bytes.reserve(key.size() + summary.size() + plan.size());
  row.bytes.append(key).append(summary).append(plan);
  if (checksum(row.bytes) != columns.integer(3)) {
    connection.fail(Error::Cause::damaged, "a record does not match its checksum");
  }
  return row;
}

// As one field: not every protobuf library merges a message that comes in two.
void append_plan(std::string& record, std::string_view stored, const v1::Plan& large_parts) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint32_t kLengthDelimited = 2;
  std::array<uint8_t, kMaxFieldHeadBytes> head{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(
      v1::Record::kPlanFieldNumber << 3 | kLengthDelimited, head.data());
  end = CodedOutputStream::WriteVarint64ToArray(stored.size() + large_parts.ByteSizeLong(), end);
  record.append(head.data(), end).append(stored);
  large_parts.AppendToString(&record);
}

}  // namespace

TableVersion table_version(Connection& connection) {
  return {connection.integer("SELECT seq FROM sqlite_sequence WHERE name = 'records'"),
          connection.integer("SELECT sum(records) FROM devices")};
}

Entry Row::entry(Connection& connection, Parts parts) const {
  v1::Plan large;
  if (parts.code_object) large.set_code_object(read_blob(connection, code_id));
  if (parts.source) large.set_source(read_blob(connection, source_id));

  // Serialised messages join by concatenation.
  Entry entry{.origin = *origin, .effort = effort, .cut_short = cut_short, .pinned = pinned};
  entry.wire.reserve(bytes.size() + kMaxFieldHeadBytes + large.ByteSizeLong());
  const size_t plan_start = bytes.size() - plan_bytes;
  entry.wire.append(bytes, 0, plan_start);
  append_plan(entry.wire, std::string_view(bytes).substr(plan_start), large);
  if (parts.candidates) entry.wire += read_blob(connection, candidates_id);
  return entry;
}

std::shared_ptr<const Row> find_row(Connection& connection, const Key& key) {
  Query columns = connection.query(SELECT_ROWS "INDEXED BY lookups WHERE key_hash = ? AND key = ?",
                                   checksum(key), Bytes{key});
  return columns.step() ? std::make_shared<Row>(row_of(connection, columns)) : nullptr;
}

void for_each_row_after(Connection& connection, int64_t id, const std::function<bool(Row)>& visit) {
  Query columns = connection.query(SELECT_ROWS "WHERE id > ? ORDER BY id", id);
  while (columns.step() && visit(row_of(connection, columns))) {
  }
}

}  // namespace hone::db

#undef SELECT_ROWS
