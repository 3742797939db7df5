// The problems that a command's FILEs hold.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/commands.h"
#include "formats/problem_set.h"

namespace hone::cli {

// Bad lines do not cost the good ones their results, but the command then exits with kBadInput.
struct Inputs {
  std::vector<formats::Entry> entries;
  std::vector<formats::Rejection> rejections;

  [[nodiscard]] int exit_code(bool failed) const {
    if (!rejections.empty()) return kBadInput;
    return failed ? kFailed : kDone;
  }
  // Then there is no cause to open a device or a database.
  [[nodiscard]] bool all_rejected() const { return entries.empty() && !rejections.empty(); }
};

// Prints the rejections, and a notice of what was skipped.
Inputs read_inputs(const InputOptions& options);

// The label or, without one, a description.
std::string name_of(const formats::Entry& entry);

// Splits "NAME=VALUE", the argument of `option`.
std::pair<std::string, std::string> split_binding(const std::string& text, const char* option);

}  // namespace hone::cli
