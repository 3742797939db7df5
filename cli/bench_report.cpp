#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/bench.h"
#include "cli/output.h"

namespace hone::cli {
namespace {

std::string rate_text(double rate) {
  if (rate <= 0) return "-";
  return rate < 100 ? fmt::format("{:.3g}", rate) : fmt::format("{:.0f}", rate);
}

void append_comparison(std::vector<std::string>& cells, const BenchReport& bench,
                       const Change& change) {
  if (!bench.compared()) return;
  cells.insert(cells.end(), {time_text(change.old_us), change.difference(),
                             change.mark(bench.options.threshold_percent)});
}

// A code span, in which nothing is markup and no @name is a mention. A table still splits at a bar.
std::string markdown_code(std::string_view text) {
  std::string code;
  size_t run = 0;
  size_t longest_run = 0;
  for (const char c : printable(text)) {
    run = c == '`' ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    // A backslash before the bar's own would undo it.
    if (c == '|') code += code.ends_with('\\') ? " \\" : "\\";
    code += c;
  }
  return fmt::format("{0}{1}{2}{1}{0}", std::string(longest_run + 1, '`'),
                     longest_run > 0 ? " " : "", code);
}

std::string markdown_row(const std::string& name, const std::vector<std::string>& cells) {
  std::string line = "| " + name + " |";
  for (const std::string& cell : cells) {
    const char* sign = cell == "FAIL" ? "❌ " : "";
    line += fmt::format(" {}{} |", cell == "pass" ? "✅ " : sign, cell);
  }
  return line + "\n";
}

}  // namespace

std::map<std::string, Change> BenchReport::totals() const {
  std::map<std::string, Change> sums;
  std::set<std::string> in_baseline;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Change change = change_of(rows[i]);
    for (const auto& [file, count] : entries[i].counts) {
      Change& sum = sums[file];
      sum.new_us += count * change.new_us;
      sum.old_us += count * (change.old_us > 0 ? change.old_us : change.new_us);
      sum.noise_us += count * change.noise_us;
      sum.broken |= change.broken;
      if (change.old_us > 0) in_baseline.insert(file);
    }
  }
  for (auto& [file, sum] : sums) {
    if (!in_baseline.contains(file)) sum.old_us = 0;
  }
  return sums;
}

std::vector<std::string> BenchReport::accuracy() const {
  std::vector<std::string> lines(1);
  for (const report::BenchRow& row : rows) {
    if (row.verdict() == report::BenchRow::PASS) continue;
    lines.push_back(printable(fmt::format(
        "{}: {}: {}", row.label(), report::BenchRow::Verdict_Name(row.verdict()), row.detail())));
  }
  lines[0] =
      fmt::format("Accuracy: {} of {} verified", rows.size() + 1 - lines.size(), rows.size());
  return lines;
}

bool BenchReport::failed() const {
  const auto fails = [&](const Change& change) { return change.fails(options.threshold_percent); };
  const std::map<std::string, Change> sums = totals();
  return std::any_of(rows.begin(), rows.end(),
                     [&](const auto& row) { return fails(change_of(row)); }) ||
         std::any_of(sums.begin(), sums.end(), [&](const auto& sum) { return fails(sum.second); });
}

std::vector<std::string> bench_headings(bool compared) {
  std::vector<std::string> headings{"Count", "Spread us", "GB/s", "TFLOP/s",
                                    compared ? "New us" : "Time us"};
  if (compared) headings.insert(headings.end(), {"Old us", "Diff", "Result"});
  return headings;
}

std::vector<std::string> bench_cells(const BenchReport& bench, const report::BenchRow& row) {
  std::vector<std::string> cells{std::to_string(row.count()),
                                 row.has_spread_us() ? fmt::format("{:.2f}", row.spread_us()) : "-",
                                 rate_text(row.gb_per_s()), rate_text(row.tflops()),
                                 time_text(row.time_us())};
  append_comparison(cells, bench, change_of(row));
  return cells;
}

std::vector<std::string> bench_cells(const BenchReport& bench, const Change& total) {
  std::vector<std::string> cells{"", "", "", "", time_text(total.new_us)};
  append_comparison(cells, bench, total);
  return cells;
}

std::string markdown_report(const BenchReport& bench) {
  const std::vector<std::string> headings = bench_headings(bench.compared());
  std::string text =
      fmt::format("### Kernel times on {}\n\n", markdown_code(device_text(bench.device)));
  text += markdown_row("Problem", headings);
  text += markdown_row("---", std::vector<std::string>(headings.size(), "---:"));
  for (const auto& [file, total] : bench.totals()) {
    text += markdown_row("**Total** " + markdown_code(file), bench_cells(bench, total));
  }
  for (const report::BenchRow& row : bench.rows) {
    text += markdown_row(markdown_code(row.label()), bench_cells(bench, row));
  }
  if (bench.compared()) {
    text += fmt::format(
        "\nA row fails when it is slower by more than {}% and by more than the noise.\n",
        bench.options.threshold_percent);
  }
  const std::vector<std::string> accuracy = bench.accuracy();
  text += fmt::format("\n{} **{}**\n", accuracy.size() == 1 ? "✅" : "❌", accuracy[0]);
  for (size_t i = 1; i < accuracy.size(); ++i) text += "\n- " + markdown_code(accuracy[i]);
  return text;
}

}  // namespace hone::cli
