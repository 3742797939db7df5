#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>
#include <sstream>

#include "cli/bench.h"
#include "cli/output.h"
#include "formats/source.h"
#include "formats/text.h"
#include "proto/device.h"
#include "proto/problem.h"

namespace hone::cli {
namespace {

report::BenchRow parse_baseline_row(std::string_view line) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  report::BenchRow row;
  if (!JsonStringToMessage(std::string(line), &row, options).ok() || !row.has_problem() ||
      row.verdict() == report::BenchRow::VERDICT_UNSPECIFIED || !std::isfinite(row.time_us()) ||
      !std::isfinite(row.spread_us())) {
    throw std::invalid_argument("not a row of `hone bench --json`");
  }
  return row;
}

}  // namespace

Baseline::Baseline(const std::filesystem::path& file) : name_(file.string()) {
  if (file.empty()) return;
  std::istringstream text(read_bytes(file));
  formats::Source source(text);
  while (const auto next = source.next_line()) {
    const std::string_view line = formats::trimmed(*next);
    if (line.empty() || formats::starts_comment(line)) continue;
    try {
      const report::BenchRow row = parse_baseline_row(line);
      rows_[canonical(row.problem()).SerializeAsString()] = row;
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(
          fmt::format("{}:{}: {}", name_, source.line_number(), error.what()));
    }
  }
  if (rows_.empty()) throw std::invalid_argument(name_ + ": the baseline has no rows");
}

void Baseline::require_comparable(const v1::Device& device, v1::TimingMode mode) const {
  for (const auto& [key, row] : rows_) {
    if (!same_kind(row.device(), device)) {
      throw std::invalid_argument(fmt::format("{}: the baseline is from another device: {}, not {}",
                                              name_, device_text(row.device()),
                                              device_text(device)));
    }
    if (row.timing_mode() != mode) {
      throw std::invalid_argument(fmt::format("{}: the baseline was timed {} --all-warm", name_,
                                              mode == v1::ALL_WARM ? "without" : "with"));
    }
  }
}

void Baseline::compare(report::BenchRow& row, double threshold_percent) const {
  const auto found = rows_.find(row.problem().SerializeAsString());
  if (found == rows_.end() || found->second.time_us() <= 0) return;
  row.set_baseline_us(found->second.time_us());
  row.set_baseline_spread_us(found->second.spread_us());
  row.set_regressed(change_of(row).regressed(threshold_percent));
}

bool Change::regressed(double threshold_percent) const {
  const double slower_us = new_us - old_us;
  return old_us > 0 && slower_us > old_us * threshold_percent / 100 && slower_us > noise_us;
}

std::string Change::difference() const {
  return old_us > 0 && !broken ? fmt::format("{:+.1f}%", (new_us / old_us - 1) * 100) : "-";
}

std::string Change::mark(double threshold_percent) const {
  if (fails(threshold_percent)) return "FAIL";
  return old_us > 0 ? "pass" : "new";
}

Change change_of(const report::BenchRow& row) {
  return {.new_us = row.time_us(),
          .old_us = row.baseline_us(),
          .noise_us = row.spread_us() + row.baseline_spread_us(),
          .broken = row.verdict() != report::BenchRow::PASS};
}

}  // namespace hone::cli
