#include "cli/rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/output.h"
#include "formats/text.h"
#include "proto/json.h"
#include "proto/problem.h"

namespace hone::cli {
namespace {

std::string kernel_text(const report::Row& row) {
  if (!row.files().empty()) return row.files(0);
  // A config would make the line wrap; --json and `db show` have it.
  std::string text = row.family();
  if (row.stale()) text += " (stale)";
  if (row.cut_short()) text += " (cut short)";
  return text;
}

}  // namespace

report::Row row_of(const formats::Entry& entry, const v1::Result& result) {
  report::Row row;
  row.set_label(name_of(entry));
  row.set_status(result.status());
  row.set_count(entry.labelled().count());
  row.set_error(result.failure().message());
  *row.mutable_problem() = entry.problem;
  if (!result.has_record()) return row;
  const v1::Record& record = result.record();
  row.set_family(record.winner().family());
  row.set_config(record.winner().config());
  row.set_time_us(record.winner().timing().time_us());
  row.set_serial_us(record.winner().timing().serial_us());
  row.set_stale(result.stale());
  row.set_cut_short(record.cut_short());
  row.set_tuning_seconds(record.provenance().tuning_seconds());
  *row.mutable_device() = record.device();
  for (const auto& candidate : record.candidates()) *row.add_candidates() = row_of(candidate);
  return row;
}

report::CandidateRow row_of(const v1::Candidate& candidate) {
  report::CandidateRow row;
  row.set_family(candidate.family());
  row.set_config(candidate.config());
  row.set_outcome(candidate.outcome());
  row.set_detail(candidate.detail());
  row.set_compile_ms(candidate.compile_ms());
  row.set_time_us(candidate.timing().time_us());
  row.set_serial_us(candidate.timing().serial_us());
  row.set_spread_us(candidate.timing().spread_us());
  if (candidate.has_resources()) *row.mutable_resources() = candidate.resources();
  return row;
}

NameColumns::NameColumns(const std::vector<formats::Entry>& entries) {
  // One long name should not push every line wide.
  constexpr size_t kWidest = 72;
  constexpr size_t kHeadingWidth = 7;
  for (const formats::Entry& entry : entries) {
    if (!entry.label.empty()) {
      label_width_ = std::max(label_width_, std::clamp(entry.label.size(), kHeadingWidth, kWidest));
    }
    problem_width_ = std::max(problem_width_, std::min(describe(entry.problem).size(), kWidest));
  }
}

std::string NameColumns::of(const formats::Entry& entry) const {
  return cells(printable(entry.label), describe(entry.problem));
}

std::string NameColumns::cells(const std::string& label, const std::string& problem) const {
  const std::string first = label_width_ == 0 ? "" : fmt::format("{:{}}  ", label, label_width_);
  return first + fmt::format("{:{}}", problem, problem_width_);
}

RowPrinter::RowPrinter(const Inputs& inputs, bool json) : json_(json), names_(inputs.entries) {
  if (!json) return;
  for (const formats::Rejection& bad : inputs.rejections) {
    report::Row row;
    row.set_label(bad.label.empty() ? bad.place : bad.label);
    row.set_status(v1::Result::FAILED);
    row.set_error(bad.place + ": " + bad.message);
    print_line(to_json(row));
  }
}

void RowPrinter::print(const formats::Entry& entry, const report::Row& row) {
  constexpr std::string_view kLine = "{}  {:7}  {:>9}  {}";
  if (json_) {
    print_line(to_json(row));
  } else {
    if (tally_.empty())
      print_line(fmt::format(kLine, names_.heading(), "STATUS", "TIME us", "KERNEL"));
    const std::string line =
        fmt::format(kLine, names_.of(entry), v1::Result::Status_Name(row.status()),
                    time_text(row.time_us()), printable(kernel_text(row)));
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  if (!row.error().empty()) notice(printable(row.label()) + ": " + row.error());
  ++tally_[row.status()];
}

bool RowPrinter::failed() const {
  return tally_.contains(v1::Result::FAILED) || tally_.contains(v1::Result::MISS);
}

std::string RowPrinter::summary() const {
  int total = 0;
  std::string parts;
  for (const auto& [status, count] : tally_) {
    const std::string word =
        status == v1::Result::MISS ? "missed" : formats::lowered(v1::Result::Status_Name(status));
    parts += fmt::format("{} {} {}", total == 0 ? ":" : ",", count, word);
    total += count;
  }
  return counted(total, "problem") + parts;
}

}  // namespace hone::cli
