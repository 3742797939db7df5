#pragma once

#include <string>
#include <string_view>

namespace hone::tuner {

constexpr size_t kDetailBytes = 2000;

// The start of what a compiler or a dying process printed, fit for a protobuf string.
inline std::string as_detail(std::string_view text) {
  text = text.substr(0, kDetailBytes);
  std::string detail(text.substr(0, text.find_last_not_of(" \n") + 1));
  // A character of several bytes, whole or cut, leaves one mark.
  std::erase_if(detail, [](char c) { return (c & 0xc0) == 0x80; });
  for (char& c : detail) {
    if (c != '\n' && (c < ' ' || c > '~')) c = c == '\t' ? ' ' : '?';
  }
  return detail;
}

}  // namespace hone::tuner
