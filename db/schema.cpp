#include "db/schema.h"

#include <fmt/core.h>

#include <array>

namespace hone::db {
namespace {

constexpr int64_t kApplicationId = 0x486F6E65;  // "Hone"

// Script i takes a database from version i to version i + 1.
constexpr std::array kMigrations{R"sql(
  CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- A row is replaced, never updated.
    key BLOB NOT NULL UNIQUE,      -- A hone.v1.Record with only problem, device and timing_mode.
    key_hash INTEGER NOT NULL,     -- CRC-32 of key.
    summary BLOB NOT NULL,         -- The rest of it, less its plan and candidates.
    plan BLOB NOT NULL,            -- A hone.v1.Plan, less its code object and source.
    checksum INTEGER NOT NULL,     -- CRC-32 of key, summary and plan.
    code_id INTEGER NOT NULL,      -- In blobs; 0 for none.
    source_id INTEGER NOT NULL,
    candidates_id INTEGER NOT NULL,
    family TEXT NOT NULL,          -- Copied from summary, so that a lookup need not parse it.
    family_revision INTEGER NOT NULL,
    kernels_digest TEXT NOT NULL,
    compiler TEXT NOT NULL,
    effort INTEGER NOT NULL,
    cut_short INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    kin INTEGER NOT NULL,          -- Equal where keys differ only in extents and epilogue.
    size INTEGER NOT NULL          -- Orders a kin by arithmetic done.
  );
  -- An eighth the size of the index on key, so it stays cached and a lookup reads one page.
  CREATE INDEX lookups ON records (key_hash);
  CREATE INDEX neighbours ON records (kin, size);

  CREATE TABLE blobs (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,   -- SHA-256 of the contents.
    uses INTEGER NOT NULL,
    base_id INTEGER NOT NULL,      -- In bases; 0 for none.
    data BLOB NOT NULL             -- A Zstandard frame, with the base as its prefix.
  );

  CREATE TABLE bases (             -- The first source of each family and kernels_digest.
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    data BLOB NOT NULL
  );

  CREATE TABLE devices (
    device BLOB PRIMARY KEY,       -- A hone.v1.Device.
    records INTEGER NOT NULL
  ) WITHOUT ROWID;

  CREATE TABLE misses (
    key BLOB PRIMARY KEY,
    lookups INTEGER NOT NULL
  ) WITHOUT ROWID;
)sql"};

constexpr int64_t kSchemaVersion = kMigrations.size();

// 0 for an empty file.
int64_t schema_version(Connection& connection) {
  Query header = connection.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
      "FROM pragma_application_id, pragma_user_version");
  header.step();
  const int64_t version = header.integer(1);
  if (header.integer(0) == 0 && version == 0 && header.integer(2) == 0) return 0;
  if (header.integer(0) != kApplicationId || version < 0) {
    connection.fail(Error::Cause::unusable, "an SQLite database, but not one of Hone's");
  }
  if (version > kSchemaVersion) {
    connection.fail(Error::Cause::unusable,
                    fmt::format("written by a newer Hone (schema version {}; this one reads {})",
                                version, kSchemaVersion));
  }
  return version;
}

}  // namespace

void require_current_schema(Connection& connection) {
  const int64_t version = schema_version(connection);
  if (version == kSchemaVersion) return;
  connection.fail(Error::Cause::unusable,
                  version == 0
                      ? "an empty file, not a Hone database"
                      : "written by an older Hone: open it once for writing to upgrade it");
}

void migrate(Connection& connection) {
  const bool current = schema_version(connection) == kSchemaVersion;
  // A record's row then fits its page whole.
  connection.run("PRAGMA page_size = 8192");
  connection.use_write_ahead_log();
  if (current) return;

  connection.run("BEGIN IMMEDIATE");
  // Asked again under the lock: another process may have been first.
  for (int64_t version = schema_version(connection); version < kSchemaVersion; ++version) {
    connection.run_script(kMigrations.at(version));
  }
  connection.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                    kApplicationId, kSchemaVersion));
}

}  // namespace hone::db
