// A stream read a line at a time, whose start can be looked at first.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>

namespace hone::formats {

// Throws std::length_error past a limit.
class Source {
 public:
  static constexpr size_t kMaxLineBytes = size_t{64} << 20;

  // Drops a UTF-8 byte order mark.
  explicit Source(std::istream& stream);

  // The first 64 KiB or so; valid until something is read.
  [[nodiscard]] std::string_view head() const { return std::string_view(buffer_).substr(start_); }

  // Lines end in LF, CRLF or CR. The view lasts until the next call.
  std::optional<std::string_view> next_line();
  [[nodiscard]] int64_t line_number() const { return line_number_; }

  std::string rest(size_t max_bytes);

 private:
  bool fill();

  std::istream& stream_;
  std::string buffer_;
  size_t start_ = 0;
  int64_t line_number_ = 0;
  bool after_return_ = false;
};

}  // namespace hone::formats
