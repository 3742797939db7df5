#include "formats/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace hone::formats {

Source::Source(std::istream& stream) : stream_(stream) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  fill();
  if (buffer_.starts_with(kByteOrderMark)) start_ = kByteOrderMark.size();
}

bool Source::fill() {
  constexpr size_t kChunkBytes = size_t{64} << 10;
  buffer_.erase(0, start_);
  start_ = 0;
  const size_t held = buffer_.size();
  buffer_.resize(held + kChunkBytes);
  stream_.read(buffer_.data() + held, kChunkBytes);
  if (stream_.bad()) throw std::ios_base::failure("reading failed");
  buffer_.resize(held + stream_.gcount());
  return buffer_.size() > held;
}

std::optional<std::string_view> Source::next_line() {
  // Short windows keep the search linear when one of the two line ends never occurs.
  constexpr size_t kWindowBytes = 1024;
  if (head().empty() && !fill()) return std::nullopt;
  if (std::exchange(after_return_, false) && buffer_[start_] == '\n') {
    ++start_;
    if (head().empty() && !fill()) return std::nullopt;
  }
  ++line_number_;
  size_t length = 0;
  while (length < head().size() || fill()) {
    const std::string_view window = head().substr(length, kWindowBytes);
    const std::string_view to_feed = window.substr(0, window.find('\n'));
    const size_t end = std::min(to_feed.find('\r'), to_feed.size());
    length += end;
    if (end < window.size()) {
      after_return_ = window[end] == '\r';
      break;
    }
    if (length > kMaxLineBytes) {
      throw std::length_error(
          fmt::format("line {} is longer than {} MiB", line_number_, kMaxLineBytes >> 20));
    }
  }
  const std::string_view line = head().substr(0, length);
  start_ = std::min(start_ + length + 1, buffer_.size());
  return line;
}

std::string Source::rest(size_t max_bytes) {
  while (fill()) {
    if (buffer_.size() > max_bytes) {
      throw std::length_error(fmt::format("larger than {} MiB", max_bytes >> 20));
    }
  }
  return std::exchange(buffer_, {});
}

}  // namespace hone::formats
