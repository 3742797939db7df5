#pragma once

#include <stdexcept>
#include <string>

namespace hone::db {

// The message names the file and the cause. Whatever was stored before is as it was.
class Error : public std::runtime_error {
 public:
  enum class Cause {
    unusable,  // Missing, not Hone's, too new, read-only, or locked for too long.
    full,
    damaged,
  };

  Error(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}

  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

}  // namespace hone::db
