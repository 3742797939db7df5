#include "proto/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace hone {

std::string format_config(const Config& config) {
  std::string text;
  for (const auto& [name, value] : config) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value);
  }
  return text;
}

Config parse_config(std::string_view text) {
  Config config;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    const std::string_view item = text.substr(start, end - start);
    const size_t equals = item.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      throw std::invalid_argument(fmt::format("config: '{}' is not name=integer", item));
    }
    int value = 0;
    const char* last = item.data() + item.size();
    const auto parsed = std::from_chars(item.data() + equals + 1, last, value);
    if (parsed.ec != std::errc{} || parsed.ptr != last) {
      throw std::invalid_argument(fmt::format("config: '{}' is not name=integer", item));
    }
    if (!config.emplace(item.substr(0, equals), value).second) {
      throw std::invalid_argument(fmt::format("config: '{}' repeats a name", item));
    }
    start = end + 1;
  }
  return config;
}

}  // namespace hone
