#include "formats/flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "formats/text.h"

namespace hone::formats {
namespace {

// Quotes count as blanks: no value that matters holds a space.
bool separates(char c) { return c == ' ' || c == '\t' || c == '"' || c == '\''; }

// The last is the start of a terminal's colour code.
bool ends_command(char c) { return c == ';' || c == '|' || c == '&' || c == '>' || c == '\x1b'; }

bool is_flag(std::string_view token) {
  return token.size() > 1 && token[0] == '-' && token[1] != '.' &&
         (token[1] < '0' || token[1] > '9');
}

// Takes the next token off `text`; empty at the end of the command.
std::string_view next_token(std::string_view& text) {
  while (!text.empty() && separates(text[0])) text.remove_prefix(1);
  if (text.starts_with('#')) text = {};
  if (text.starts_with("2>")) return {};
  size_t length = 0;
  while (length < text.size() && !separates(text[length]) && !ends_command(text[length])) ++length;
  const std::string_view token = text.substr(0, length);
  text.remove_prefix(length);
  return token;
}

}  // namespace

Flags::Flags(std::string_view text) {
  constexpr size_t kUsualFlags = 32;
  flags_.reserve(kUsualFlags);
  last_.fill(-1);
  // Words after the last flag are the log's own, such as further columns.
  std::string_view stray;
  for (std::string_view token = next_token(text); !token.empty(); token = next_token(text)) {
    if (is_flag(token)) {
      if (!stray.empty()) {
        throw std::invalid_argument(fmt::format("'{}' belongs to no option", excerpt(stray)));
      }
      const size_t equals = std::min(token.find('='), token.size());
      const std::string_view name = token.substr(0, equals);
      const int previous = std::exchange(last_[bucket_of(name)], static_cast<int>(flags_.size()));
      flags_.push_back({name, token.substr(std::min(equals + 1, token.size())), previous});
    } else if (!flags_.empty() && flags_.back().value.empty()) {
      flags_.back().value = token;
    } else if (stray.empty()) {
      stray = token;
    }
  }
  rest_ = text;
}

size_t Flags::bucket_of(std::string_view name) {
  return (name.size() * 37 + name[name.size() / 2] * 5 + name.back()) % kBuckets;
}

const Flags::Flag* Flags::find(Names names) {
  int found = -1;
  for (const std::string_view name : names) {
    for (int at = last_[bucket_of(name)]; at >= 0; at = flags_[at].previous) {
      if (flags_[at].name != name) continue;
      flags_[at].known = true;
      found = std::max(found, at);
    }
  }
  return found < 0 ? nullptr : &flags_[found];
}

bool Flags::has(Names names) { return find(names) != nullptr; }

std::string_view Flags::value(Names names) {
  const Flag* flag = find(names);
  return flag == nullptr ? std::string_view() : flag->value;
}

std::string Flags::word(Names names, std::string_view absent) {
  const Flag* flag = find(names);
  if (flag == nullptr) return std::string(absent);
  if (flag->value.empty()) throw std::invalid_argument(fmt::format("{}: no value", flag->name));
  return lowered(flag->value);
}

std::optional<int64_t> Flags::integer(Names names) {
  const Flag* flag = find(names);
  if (flag == nullptr) return std::nullopt;
  return parse_integer(flag->value, flag->name);
}

int Flags::extent(Names names, std::optional<int> absent) {
  if (const auto value = integer(names)) return narrowed(*value);
  if (!absent) throw std::invalid_argument(fmt::format("{}: missing", *names.begin()));
  return *absent;
}

float Flags::real(Names names, float absent) {
  const Flag* flag = find(names);
  if (flag == nullptr) return absent;
  float value = 0;
  const char* last = flag->value.data() + flag->value.size();
  const auto parsed = std::from_chars(flag->value.data(), last, value);
  if (parsed.ec != std::errc{} || parsed.ptr != last) {
    throw std::invalid_argument(
        fmt::format("{}: '{}' is not a number", flag->name, excerpt(flag->value)));
  }
  return value;
}

void Flags::report_unknown(Names harmless, std::vector<std::string>& notices) const {
  for (const Flag& flag : flags_) {
    if (!flag.known && !one_of(flag.name, harmless)) {
      notices.push_back("ignored: the unknown option " + excerpt(flag.name));
    }
  }
}

}  // namespace hone::formats
