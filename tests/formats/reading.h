#pragma once

#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <vector>

#include "formats/read.h"
#include "proto/problem.h"

namespace hone::formats {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

inline ProblemSet read_text(const std::string& text, const Rewrite& rewrite = {},
                            const Dimensions& dimensions = {}) {
  std::istringstream stream(text);
  ProblemSet problems(rewrite);
  read_stream(stream, "in", problems, dimensions);
  return problems;
}

inline std::vector<std::string> errors_of(const ProblemSet& problems) {
  std::vector<std::string> lines;
  for (const Rejection& bad : problems.rejections())
    lines.push_back(bad.place + ": " + bad.message);
  return lines;
}

// Each problem's description, with " xCOUNT" where it repeats; then the errors.
inline std::vector<std::string> summary_of(const ProblemSet& problems) {
  std::vector<std::string> lines;
  for (const Entry& entry : problems.entries()) {
    lines.push_back(describe(entry.problem) +
                    (entry.count() > 1 ? " x" + std::to_string(entry.count()) : ""));
  }
  for (const std::string& error : errors_of(problems)) lines.push_back(error);
  return lines;
}

inline std::vector<std::string> summary_of(const std::string& text) {
  return summary_of(read_text(text));
}

inline v1::Problem only_problem(const std::string& text) {
  const ProblemSet problems = read_text(text);
  EXPECT_EQ(summary_of(problems).size(), 1) << text;
  return problems.entries().at(0).problem;
}

}  // namespace hone::formats
