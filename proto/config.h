// A kernel family's parameters, and their text form in a Candidate.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace hone {

using Config = std::map<std::string, int, std::less<>>;

// "name=1,other=2".
std::string format_config(const Config& config);

// Throws std::invalid_argument.
Config parse_config(std::string_view text);

}  // namespace hone
