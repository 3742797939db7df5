// A kernel family is two pure functions. Each has a folder, and a line in kernels.cpp.
#pragma once

#include <vector>

#include "kernels/kernels.h"
#include "kernels/task.h"

namespace hone::kernels {

struct Family {
  const char* name;
  // Raised when kernels of an earlier one are found to be wrong: their records become misses.
  int revision;
  // Empty for a task that the family does not take. `Choice::family` is filled in by the caller.
  std::vector<Choice> (*candidates)(const Task&);
  v1::Plan (*plan)(const Task&, const Config&);
};

}  // namespace hone::kernels
