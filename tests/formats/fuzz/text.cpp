// Every text reader: the line parsers, JSON and the MIGraphX cache.
#include <cstdlib>
#include <sstream>

#include "formats/read.h"
#include "proto/problem.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  std::istringstream stream(std::string(data, size));
  hone::formats::ProblemSet problems;
  hone::formats::read_stream(stream, "fuzz", problems);
  if (problems.entries().empty() && problems.rejections().empty()) std::abort();
  for (const auto& entry : problems.entries()) {
    if (hone::canonical(entry.problem).SerializeAsString() != entry.problem.SerializeAsString())
      std::abort();
  }
  return 0;
}
