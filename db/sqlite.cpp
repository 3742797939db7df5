#include "db/sqlite.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <system_error>
#include <utility>

namespace hone::db {
namespace {

// Long enough to sit out another process's import of a very large export.
constexpr int kLockTimeoutMs = 120'000;

// Reading a write-ahead log takes an index file beside it. On a read-only volume none can be made,
// and beside a read-only file it would stay behind. But then there is no writer either, unless its
// log is already there.
bool is_frozen(const std::filesystem::path& file) {
  using std::filesystem::perms;
  const bool writable = (status(file).permissions() & perms::owner_write) != perms::none &&
                        access(file.parent_path().c_str(), W_OK) == 0;
  return !writable && access((file.string() + "-wal").c_str(), F_OK) != 0;
}

// Always a URI, so that no file's name is mistaken for one.
std::string file_uri(const std::filesystem::path& file, Connection::Mode mode) {
  const auto full = std::filesystem::weakly_canonical(std::filesystem::absolute(file));
  std::string uri = "file:";
  for (const char c : full.native()) {
    uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02X}", int{c}) : std::string(1, c);
  }
  return mode == Connection::Mode::read && is_frozen(full) ? uri + "?immutable=1" : uri;
}

const char* never_null(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

void Query::Reset::operator()(sqlite3_stmt* statement) const { sqlite3_reset(statement); }

bool Query::step() {
  const int code = sqlite3_step(statement_.get());
  connection_->check(code);
  return code == SQLITE_ROW;
}

int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Query::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Query::bind(int64_t value) {
  connection_->check(sqlite3_bind_int64(statement_.get(), ++bound_, value));
}

void Query::bind(std::string_view text) {
  connection_->check(sqlite3_bind_text64(statement_.get(), ++bound_, never_null(text), text.size(),
                                         SQLITE_STATIC, SQLITE_UTF8));
}

void Query::bind(Bytes bytes) {
  connection_->check(sqlite3_bind_blob64(statement_.get(), ++bound_, never_null(bytes.data),
                                         bytes.data.size(), SQLITE_STATIC));
}

void Connection::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }

void Connection::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Connection::Connection(std::filesystem::path file, Mode mode) : file_(std::move(file)) {
  // Readers too ask for write access, and do without if it is denied: only with it can the last
  // connection to close clear the log and its index away.
  int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE;
  if (mode == Mode::create) flags |= SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(file_uri(file_, mode).c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  check(code);
  if (mode != Mode::read && sqlite3_db_readonly(handle, "main") == 1) check(SQLITE_READONLY);
  sqlite3_busy_timeout(handle, kLockTimeoutMs);
  roll_back_ = prepared("ROLLBACK");
  if (mode == Mode::read) run("PRAGMA query_only = ON");
}

void Connection::run_script(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Connection::use_write_ahead_log() {
  // This one statement does not wait for locks, and two processes may create a file together.
  constexpr int kPauseMs = 10;
  int code = SQLITE_BUSY;
  for (int waited = 0; code == SQLITE_BUSY && waited < kLockTimeoutMs; waited += kPauseMs) {
    if (waited > 0) sqlite3_sleep(kPauseMs);
    code = sqlite3_exec(handle_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
  }
  check(code);
}

void Connection::begin_reading() {
  if (sqlite3_get_autocommit(handle_.get()) == 0 && header_at_begin_ == log_header()) return;
  roll_back();
  run("BEGIN");
  memo_.emplace();
  header_at_begin_ = log_header();
  if (shared_header_ == nullptr) find_log_header();
}

// A file with no log cannot change during a transaction, and one with a log keeps it while any
// connection is open.
void Connection::find_log_header() {
  integer("PRAGMA schema_version");  // Takes the lock, and opens the log if there is one now.
  Query mode = query("PRAGMA journal_mode");
  if (mode.step() && mode.bytes(0) != "wal") return;
  header_at_begin_.reset();

  constexpr int kRegionBytes = 32768;
  sqlite3_file* file = nullptr;
  check(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER, &file));
  volatile void* region = nullptr;
  if (file->pMethods->xShmMap(file, 0, kRegionBytes, 0, &region) == SQLITE_OK) {
    shared_header_ = static_cast<const uint32_t*>(const_cast<void*>(region));
  }
}

Connection::LogHeader Connection::log_header() const {
  LogHeader header{};
  for (size_t i = 0; shared_header_ != nullptr && i < header.size(); ++i) {
    header.at(i) = __atomic_load_n(shared_header_ + i, __ATOMIC_ACQUIRE);
  }
  return header;
}

void Connection::roll_back() noexcept {
  if (sqlite3_get_autocommit(handle_.get()) != 0) return;
  sqlite3_step(roll_back_);
  sqlite3_reset(roll_back_);
}

void Connection::fail(Error::Cause cause, std::string_view reason) const {
  const char* verdict = cause == Error::Cause::damaged ? "the database is damaged: " : "";
  throw Error(cause, fmt::format("{}: {}{}", file_.string(), verdict, reason));
}

sqlite3_stmt* Connection::prepared(const char* sql) {
  auto& slot = statements_[sql];
  if (!slot) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr));
    slot.reset(statement);
  }
  return slot.get();
}

void Connection::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  const std::string message = sqlite3_errmsg(handle_.get());
  const int os_error = sqlite3_system_errno(handle_.get());
  const int detail = sqlite3_extended_errcode(handle_.get());
  if (code == SQLITE_FULL || detail == SQLITE_IOERR_WRITE || detail == SQLITE_IOERR_SHMSIZE) {
    fail(Error::Cause::full, "cannot write: the disk is full, over quota or failing");
  }
  switch (code) {
    case SQLITE_CORRUPT:
      fail(Error::Cause::damaged, message);
    case SQLITE_NOTADB:
      fail(Error::Cause::unusable, "not a database, or its header is damaged");
    case SQLITE_READONLY:
      fail(Error::Cause::unusable, "the database or its folder is read-only");
    case SQLITE_BUSY:
      fail(Error::Cause::unusable, "another process keeps the database locked");
    case SQLITE_CANTOPEN:
      fail(Error::Cause::unusable,
           "cannot open the database: " + std::generic_category().message(os_error));
    default:
      fail(Error::Cause::unusable, message);
  }
}

}  // namespace hone::db
