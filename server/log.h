// Log lines are `event key=value...`.
#pragma once

#include <string>
#include <string_view>

namespace hone::server {

// A value in quotes, escaped so that no text can end it or begin another line.
std::string log_text(std::string_view text);

}  // namespace hone::server
