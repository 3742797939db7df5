#include "db/blobs.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "db/codec.h"
#include "proto/digest.h"

namespace hone::db {
namespace {

struct PackedBlob {
  int64_t base_id = 0;
  std::string frame;
};

PackedBlob pack_blob(Connection& connection, std::string_view data, std::string_view base_name) {
  if (base_name.empty()) return {0, compress(data)};
  connection.run("INSERT OR IGNORE INTO bases (name, data) VALUES (?, ?)", base_name, Bytes{data});
  Query base = connection.query("SELECT id, data FROM bases WHERE name = ?", base_name);
  base.step();
  return {base.integer(0), compress(data, base.bytes(1))};
}

}  // namespace

int64_t acquire_blob(Connection& connection, std::string_view data, std::string_view base_name) {
  if (data.empty()) return 0;
  if (data.size() > kMaxBlobBytes) {
    throw std::invalid_argument(
        fmt::format("a blob of {} bytes is past the limit of {}", data.size(), kMaxBlobBytes));
  }
  const std::string name = digest(data);
  if (const int64_t id = connection.integer("SELECT id FROM blobs WHERE digest = ?", name)) {
    connection.run("UPDATE blobs SET uses = uses + 1 WHERE id = ?", id);
    return id;
  }
  const PackedBlob packed = pack_blob(connection, data, base_name);
  connection.run("INSERT INTO blobs (digest, uses, base_id, data) VALUES (?, 1, ?, ?)", name,
                 packed.base_id, Bytes{packed.frame});
  return connection.integer("SELECT last_insert_rowid()");
}

void release_blob(Connection& connection, int64_t id) {
  connection.run("DELETE FROM blobs WHERE id = ? AND uses = 1", id);
  connection.run("UPDATE blobs SET uses = uses - 1 WHERE id = ?", id);
}

std::string read_blob(Connection& connection, int64_t id) {
  if (id == 0) return {};
  Query row = connection.query(
      "SELECT blobs.data, bases.data FROM blobs LEFT JOIN bases ON bases.id = base_id "
      "WHERE blobs.id = ?",
      id);
  auto data = row.step() ? decompress(row.bytes(0), row.bytes(1)) : std::nullopt;
  if (!data) connection.fail(Error::Cause::damaged, fmt::format("blob {} is unreadable", id));
  return std::move(*data);
}

}  // namespace hone::db
