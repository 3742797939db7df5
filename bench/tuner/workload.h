#pragma once

#include <string>
#include <vector>

#include "formats/read.h"
#include "proto/tensors.h"

namespace hone::bench {

// The problems that launch a kernel. Throws on the first that cannot be read.
inline std::vector<formats::Entry> read_workloads(const std::vector<std::string>& files) {
  formats::ProblemSet problems;
  for (const std::string& file : files) formats::read_file(file, problems);
  if (!problems.rejections().empty()) {
    const formats::Rejection& first = problems.rejections().front();
    throw std::invalid_argument(first.place + ": " + first.message);
  }
  std::vector<formats::Entry> entries = std::move(problems).entries();
  std::erase_if(entries, [](const formats::Entry& entry) {
    return tensors(entry.problem).back().elements() == 0;
  });
  return entries;
}

}  // namespace hone::bench
