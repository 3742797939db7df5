#include "server/log.h"

#include <absl/strings/escaping.h>

namespace hone::server {

std::string log_text(std::string_view text) {
  return '"' + absl::Utf8SafeCEscape({text.data(), text.size()}) + '"';
}

}  // namespace hone::server
