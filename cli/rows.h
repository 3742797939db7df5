// One result a line, as JSON or in a table.
#pragma once

#include <map>
#include <string>

#include "cli/inputs.h"
#include "cli/report.pb.h"

namespace hone::cli {

report::Row row_of(const formats::Entry& entry, const v1::Result& result);

report::CandidateRow row_of(const v1::Candidate& candidate);

// The label and description that start a table's lines. Rows are printed as they arrive, so the
// widths come from the problems.
class NameColumns {
 public:
  explicit NameColumns(const std::vector<formats::Entry>& entries);

  [[nodiscard]] std::string heading() const { return cells("LABEL", "PROBLEM"); }
  [[nodiscard]] std::string of(const formats::Entry& entry) const;

 private:
  [[nodiscard]] std::string cells(const std::string& label, const std::string& problem) const;

  size_t label_width_ = 0, problem_width_ = 0;
};

class RowPrinter {
 public:
  // With `json`, prints a FAILED row for each rejection at once.
  RowPrinter(const Inputs& inputs, bool json);

  void print(const formats::Entry& entry, const report::Row& row);

  // Whether any row was FAILED or a MISS.
  [[nodiscard]] bool failed() const;
  // "3 problems: 2 tuned, 1 cached".
  [[nodiscard]] std::string summary() const;

 private:
  bool json_;
  NameColumns names_;
  std::map<v1::Result::Status, int> tally_;
};

}  // namespace hone::cli
