// What `bench` measured, its comparison with a baseline, and the reports made from both.
#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/commands.h"
#include "cli/report.pb.h"
#include "formats/problem_set.h"

namespace hone::cli {

class Baseline {
 public:
  // An empty path gives an empty baseline. Throws std::invalid_argument.
  explicit Baseline(const std::filesystem::path& file);

  // Times from another kind of device, or taken another way, say nothing of a change.
  void require_comparable(const v1::Device& device, v1::TimingMode mode) const;

  // Fills in the row's baseline fields, where the baseline timed its problem.
  void compare(report::BenchRow& row, double threshold_percent) const;

 private:
  std::string name_;
  std::unordered_map<std::string, report::BenchRow> rows_;
};

// A time beside an older one: a problem's, or the count-weighted sum over a file.
struct Change {
  double new_us = 0;
  // 0 where there is nothing to compare with.
  double old_us = 0;
  // The two spreads together.
  double noise_us = 0;
  // Something was missing, wrong or could not be run.
  bool broken = false;

  [[nodiscard]] bool regressed(double threshold_percent) const;
  [[nodiscard]] bool fails(double threshold_percent) const {
    return broken || regressed(threshold_percent);
  }
  // "+3.1%", or "-".
  [[nodiscard]] std::string difference() const;
  // "pass", "FAIL", or "new".
  [[nodiscard]] std::string mark(double threshold_percent) const;
};

Change change_of(const report::BenchRow& row);

struct BenchReport {
  BenchOptions options;
  v1::Device device;
  // A row for each entry.
  std::vector<formats::Entry> entries;
  std::vector<report::BenchRow> rows;

  [[nodiscard]] bool compared() const { return !options.baseline.empty(); }
  // By file. A problem that the baseline lacks counts the same on both sides.
  [[nodiscard]] std::map<std::string, Change> totals() const;
  // "Accuracy: 12 of 13 verified", then a line for each of the others.
  [[nodiscard]] std::vector<std::string> accuracy() const;
  [[nodiscard]] bool failed() const;
};

// The cells after a row's name, which the text, Markdown and HTML tables share.
std::vector<std::string> bench_headings(bool compared);
std::vector<std::string> bench_cells(const BenchReport& bench, const report::BenchRow& row);
std::vector<std::string> bench_cells(const BenchReport& bench, const Change& total);

std::string markdown_report(const BenchReport& bench);
std::string html_report(const BenchReport& bench);

}  // namespace hone::cli
