// SQLite's handles, each with one owner, and its result codes as exceptions.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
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
  // Does nothing outside a transaction.
  void roll_back() noexcept;

  [[noreturn]] void fail(Error::Cause cause, std::string_view reason) const;

 private:
  friend class Query;
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);
  void check(int code) const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, Close> handle_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace hone::db
