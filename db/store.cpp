#include "db/store.h"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "db/mirror.h"
#include "db/pool.h"
#include "db/schema.h"
#include "db/sqlite.h"

namespace hone::db {
namespace {

constexpr int kMaxReaders = 10;
constexpr int kKeptForBriefReads = 2;

std::unique_ptr<Connection> open_writer(const std::filesystem::path& file, Access access) {
  auto connection = std::make_unique<Connection>(
      file, access == Access::create ? Connection::Mode::create : Connection::Mode::write);
  migrate(*connection);
  connection->run_script(
      "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -32768;"
      "PRAGMA journal_size_limit = 33554432");
  return connection;
}

std::unique_ptr<Connection> open_reader(const std::filesystem::path& file) {
  auto connection = std::make_unique<Connection>(file, Connection::Mode::read);
  require_current_schema(*connection);
  connection->run("PRAGMA cache_size = -4096");
  return connection;
}

void prepare_path(const std::filesystem::path& file, Access access) {
  const auto refuse = [&](const std::string& reason) {
    throw Error(Error::Cause::unusable, fmt::format("{}: {}", file.string(), reason));
  };
  if (file.empty()) throw Error(Error::Cause::unusable, "the database's path is empty");
  std::error_code error;
  const auto type = std::filesystem::status(file, error).type();
  if (type == std::filesystem::file_type::regular) return;
  if (type != std::filesystem::file_type::not_found) {
    refuse(error ? error.message() : "not a regular file");
  }
  if (access != Access::create) refuse("no such database");
  std::filesystem::create_directories(std::filesystem::absolute(file).parent_path(), error);
  if (error) refuse("cannot make its folder: " + error.message());
}

}  // namespace

Store::Store(const std::filesystem::path& file, Access access, Caching caching) {
  prepare_path(file, access);
  if (access != Access::read) {
    writer_ = std::make_unique<ConnectionPool>(1, [=] { return open_writer(file, access); });
  }
  readers_ = std::make_unique<ConnectionPool>(
      kMaxReaders, [=] { return open_reader(file); }, caching.linger);
  if (caching.mirror_bytes > 0) mirror_ = std::make_unique<Mirror>(*readers_, caching.mirror_bytes);
}

Store::~Store() = default;

Reader Store::read(Length length) {
  auto lease = readers_->lease(length == Length::brief ? 0 : kKeptForBriefReads);
  lease->begin_reading();
  return Reader(std::move(lease), mirror_.get());
}

Writer Store::write() {
  auto lease = writing().lease();
  lease->run("BEGIN IMMEDIATE");
  return Writer(std::move(lease));
}

void Store::compact() {
  writing().lease()->run_script(
      "DELETE FROM bases WHERE id NOT IN (SELECT base_id FROM blobs); VACUUM;"
      "PRAGMA wal_checkpoint(PASSIVE)");
}

void Store::seal() && {
  mirror_.reset();
  readers_.reset();
  writing().lease()->run("PRAGMA journal_mode = DELETE");
}

ConnectionPool& Store::writing() {
  if (!writer_) throw Error(Error::Cause::unusable, "the database was opened read-only");
  return *writer_;
}

}  // namespace hone::db
