#include "formats/text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <stdexcept>

namespace hone::formats {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string lowered(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool starts_comment(std::string_view text) {
  return text.starts_with('#') || text.starts_with("//") || text.starts_with("```");
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLength = 60;
  std::string result(text.substr(0, kLength));
  for (char& c : result) c = c >= ' ' && c <= '~' ? c : '?';
  return text.size() > kLength ? result + "..." : result;
}

int64_t parse_integer(std::string_view text, std::string_view what) {
  int64_t value = 0;
  const char* last = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), last, value);
  if (parsed.ec != std::errc{} || parsed.ptr != last) {
    throw std::invalid_argument(fmt::format("{}: '{}' is not an integer", what, excerpt(text)));
  }
  return value;
}

int narrowed(int64_t value) {
  using Limits = std::numeric_limits<int>;
  return static_cast<int>(std::clamp<int64_t>(value, Limits::min(), Limits::max()));
}

}  // namespace hone::formats
