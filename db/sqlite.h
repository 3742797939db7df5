// SQLite's handles, each with one owner, and its result codes as exceptions.
#pragma once

#include <any>
#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "db/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace hone::db {

class Connection;

// Binds as a BLOB, where a string binds as TEXT.
struct Bytes {
  std::string_view data;
};

// One run of a prepared statement. Views of a row's columns last until the next step.
class Query {
 public:
  // Returns whether there is a row.
  bool step();

  [[nodiscard]] int64_t integer(int column) const;
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  friend class Connection;
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  Query(const Connection& connection, sqlite3_stmt* statement)
      : connection_(&connection), statement_(statement) {}

  void bind(int64_t value);
  void bind(std::string_view text);
  void bind(Bytes bytes);

  const Connection* connection_;
  std::unique_ptr<sqlite3_stmt, Reset> statement_;
  int bound_ = 0;
};

// For one thread at a time.
class Connection {
 public:
  enum class Mode { read, write, create };

  Connection(std::filesystem::path file, Mode mode);

  // `sql` is a literal: it is prepared once and found again by its address. The values are not
  // copied, so they must outlive the query.
  template <typename... Values>
  Query query(const char* sql, const Values&... values) {
    Query result(*this, prepared(sql));
    (result.bind(values), ...);
    return result;
  }

  template <typename... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).step();
  }

  // The first column of the first row, or 0 if there is none.
  template <typename... Values>
  int64_t integer(const char* sql, const Values&... values) {
    Query row = query(sql, values...);
    return row.step() ? row.integer(0) : 0;
  }

  void run_script(const std::string& sql);
  void use_write_ahead_log();
  // Goes on with the open transaction if nothing has been committed since it began.
  void begin_reading();
  // For what need not be read twice. `begin_reading` empties it with each new transaction. Null on
  // a connection that writes.
  std::any* memo() { return memo_ ? &*memo_ : nullptr; }
  // Does nothing outside a transaction.
  void roll_back() noexcept;

  [[noreturn]] void fail(Error::Cause cause, std::string_view reason) const;

 private:
  friend class Query;
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  // The start of the log's index, which all connections share and every commit rewrites. See
  // "The WAL-Index Header" in SQLite's description of its file formats.
  using LogHeader = std::array<uint32_t, 12>;

  void find_log_header();
  [[nodiscard]] LogHeader log_header() const;
  sqlite3_stmt* prepared(const char* sql);
  void check(int code) const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, Close> handle_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
  // One of them. It ends every read, and must be ready where nothing may throw.
  sqlite3_stmt* roll_back_ = nullptr;

  // Null where there is no log, or its index is not in shared memory.
  const uint32_t* shared_header_ = nullptr;
  // As it was before the open transaction began. Empty if a commit could go unseen.
  std::optional<LogHeader> header_at_begin_;
  std::optional<std::any> memo_;
};

}  // namespace hone::db
