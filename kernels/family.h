// A kernel family is a few pure functions. Each has a folder, and a line in kernels.cpp.
#pragma once

#include <vector>

#include "kernels/cost.h"
#include "kernels/kernels.h"
#include "kernels/task.h"

namespace hone::kernels {

struct Family {
  const char* name;
  // Raised when kernels of an earlier one are found to be wrong: their records become misses.
  int revision;
  // Empty for a task that the family does not take. `Choice::family` is filled in by the caller.
  std::vector<Choice> (*candidates)(const Task&);
  // What the cost model sees of a candidate, for fitting its weights to timings.
  Work (*work)(const Task&, const Config&);
  v1::Plan (*plan)(const Task&, const Config&);
};

// Null for an unknown name.
const Family* find_family(std::string_view name);

}  // namespace hone::kernels
