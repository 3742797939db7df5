#include "cli/bench.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/output.h"
#include "cli/rows.h"
#include "cli/session.h"
#include "proto/json.h"
#include "proto/tensors.h"
#include "tuner/tuner.h"

namespace hone::cli {
namespace {

using report::BenchRow;

// Each element once. Rotary embedding reads only the rows of its tables that tokens name.
double bytes_moved(const v1::Problem& problem) {
  const v1::Rope& rope = problem.rope();
  double bytes = 0;
  for (const Tensor& tensor : tensors(problem)) {
    int64_t elements = tensor.elements();
    if (tensor.role == "cos" || tensor.role == "sin") {
      elements = std::min(elements, int64_t{rope.batch()} * rope.seq() * rope.rotary_dim() / 2);
    }
    bytes += static_cast<double>(elements * tensor.element_bytes);
  }
  return bytes;
}

void set_times(BenchRow& row, const v1::Timing& timing) {
  row.set_time_us(timing.time_us());
  row.set_serial_us(timing.serial_us());
  row.set_spread_us(timing.spread_us());
  row.set_total_us(timing.time_us() * row.count());
  if (timing.time_us() <= 0) return;
  row.set_gb_per_s(bytes_moved(row.problem()) / timing.time_us() / 1e3);
  row.set_tflops(flops(row.problem()) / timing.time_us() / 1e6);
}

void measure(tuner::Tuner& local, const v1::Result& result, int iterations, BenchRow& row) {
  if (!result.has_record()) {
    const bool missed = result.status() == v1::Result::MISS;
    row.set_verdict(missed ? BenchRow::MISS : BenchRow::FAILED);
    row.set_detail(missed ? "no record: run `hone tune` first" : result.failure().message());
    return;
  }
  const v1::Record& record = result.record();
  row.set_family(record.winner().family());
  row.set_config(record.winner().config());
  row.set_stale(result.stale());
  row.set_verdict(BenchRow::PASS);
  if (record.plan().launches().empty()) return;
  try {
    const v1::Candidate again = local.remeasure({record}, iterations).front();
    if (again.outcome() == v1::Candidate::TIMED) return set_times(row, again.timing());
    row.set_verdict(again.outcome() == v1::Candidate::WRONG_ANSWER ? BenchRow::WRONG_ANSWER
                                                                   : BenchRow::FAILED);
    row.set_detail(again.detail());
  } catch (const tuner::OutOfMemory& error) {
    row.set_verdict(BenchRow::FAILED);
    row.set_detail(error.what());
  }
}

// A disturbance can outlast all the samples of one measurement, so a slowdown must show again
// before it counts. The fastest measurement stands.
void measure_against(const Baseline& baseline, tuner::Tuner& local, const v1::Result& result,
                     const BenchOptions& options, BenchRow& row) {
  constexpr int kAttempts = 3;
  const BenchRow blank = row;
  for (int attempt = 0; attempt < kAttempts && (attempt == 0 || row.regressed()); ++attempt) {
    BenchRow latest = blank;
    measure(local, result, options.iterations, latest);
    baseline.compare(latest, options.threshold_percent);
    // A failure has no time, and so stands too.
    if (attempt == 0 || latest.time_us() < row.time_us()) row = std::move(latest);
  }
}

std::string text_line(const std::string& name, const std::vector<std::string>& cells) {
  return fmt::format("{}  {:>9}", name, fmt::join(cells, "  "));
}

// Beside JSON, which is rows alone, these lines are notices.
void print_closing(const BenchReport& bench, const NameColumns& names, bool json) {
  for (const auto& [file, total] : bench.totals()) {
    const std::string name = "Total of " + printable(file);
    if (json) {
      notice(fmt::format("{}: {} us", name, time_text(total.new_us)));
    } else {
      print_line(
          text_line(fmt::format("{:{}}", name, names.heading().size()), bench_cells(bench, total)));
    }
  }
  for (const std::string& line : bench.accuracy()) json ? notice(line) : print_line(line);
}

}  // namespace

int bench_command(const CommonOptions& common, const BenchOptions& options) {
  const Inputs inputs = read_inputs(common.input);
  if (inputs.all_rejected()) return kBadInput;
  const Baseline baseline(options.baseline);
  require_writable(options.save);
  require_writable(options.html);
  tuner::Tuner local({.device = common.service.device_or_gpu()});
  BenchReport bench{
      .options = options, .device = local.devices().front(), .entries = inputs.entries};
  notice_if_emulated(common.service.device, bench.device);

  Session session(common.service, Session::Need::kDatabase);
  v1::BatchLookupRequest request;
  *request.mutable_target() = session.target();
  *request.mutable_target()->mutable_device() = bench.device;
  request.mutable_include()->set_code_object(true);
  baseline.require_comparable(bench.device, request.target().timing_mode());

  const NameColumns names(bench.entries);
  const bool as_text = !common.json && !options.markdown;
  if (as_text) print_line(text_line(names.heading(), bench_headings(bench.compared())));
  std::string saved;
  session.lookup(request, bench.entries, [&](const v1::Result& result) {
    const formats::Entry& entry = bench.entries.at(bench.rows.size());
    BenchRow& row = bench.rows.emplace_back();
    row.set_label(name_of(entry));
    row.set_count(entry.labelled().count());
    row.set_timing_mode(request.target().timing_mode());
    *row.mutable_problem() = entry.problem;
    *row.mutable_device() = bench.device;
    measure_against(baseline, local, result, options, row);
    const std::string json = to_json(row);
    saved += json + "\n";
    if (common.json) print_line(json);
    if (as_text) print_line(text_line(names.of(entry), bench_cells(bench, row)));
  });

  options.markdown ? print_line(markdown_report(bench)) : print_closing(bench, names, common.json);
  if (!options.save.empty()) write_bytes(options.save, saved);
  if (!options.html.empty()) write_bytes(options.html, html_report(bench));
  return inputs.exit_code(bench.failed());
}

}  // namespace hone::cli
