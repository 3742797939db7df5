// `tune` and `lookup`.
#include <fmt/format.h>

#include <chrono>
#include <unordered_set>

#include "cli/output.h"
#include "cli/progress_bar.h"
#include "cli/rows.h"
#include "cli/session.h"
#include "proto/problem.h"

namespace hone::cli {
namespace {

void add_misses(Session& session, std::vector<formats::Entry>& entries) {
  std::unordered_set<std::string> keys;
  for (const formats::Entry& entry : entries) keys.insert(entry.problem.SerializeAsString());
  const v1::ListMissesResponse misses = session.misses();
  for (const v1::Problem& missed : misses.problems()) {
    formats::Entry entry{canonical(missed), missed.label(), {{"misses", missed.count()}}};
    if (keys.insert(entry.problem.SerializeAsString()).second) entries.push_back(std::move(entry));
  }
}

v1::TuneRequest tune_request(const Session& session, const TuneOptions& options) {
  v1::TuneRequest request;
  *request.mutable_target() = session.target();
  request.mutable_include()->set_candidates(options.all_candidates);
  request.set_effort(options.exhaustive ? v1::EXHAUSTIVE : v1::STANDARD);
  request.set_budget_seconds(options.budget_seconds);
  request.set_candidates(options.candidates);
  request.set_force(options.force);
  return request;
}

int report_rejections(const Inputs& inputs, bool json) {
  return inputs.exit_code(RowPrinter(inputs, json).failed());
}

}  // namespace

int tune_command(const CommonOptions& common, const TuneOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  if (options.misses && !common.input.shard.empty()) {
    throw std::invalid_argument("--shard splits files; it does not go with --misses");
  }
  Inputs inputs =
      options.misses && common.input.files.empty() ? Inputs{} : read_inputs(common.input);
  if (inputs.all_rejected()) return report_rejections(inputs, common.json);
  Session session(common.service, Session::Need::kDevice);
  if (options.misses) add_misses(session, inputs.entries);

  RowPrinter printer(inputs, common.json);
  ProgressBar bar;
  session.tune(
      tune_request(session, options), inputs.entries,
      [&](const v1::Result& result) {
        const formats::Entry& entry = inputs.entries.at(result.index());
        bar.clear();
        printer.print(entry, row_of(entry, result));
      },
      [&](const v1::Progress& progress) { bar.update(progress); });
  bar.clear();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  notice(fmt::format("{} in {:.1f} s", printer.summary(), taken.count()));
  return inputs.exit_code(printer.failed());
}

int lookup_command(const CommonOptions& common, const LookupOptions& options) {
  const Inputs inputs = read_inputs(common.input);
  if (inputs.all_rejected()) return report_rejections(inputs, common.json);
  if (common.service.server.empty() && !exists(common.service.database)) {
    notice(fmt::format("there was no database at {}", common.service.database.string()));
  }
  Session session(common.service, Session::Need::kDeviceIfAny);
  v1::BatchLookupRequest request;
  *request.mutable_target() = session.target();
  request.mutable_include()->set_candidates(options.all_candidates);
  request.set_fresh(options.fresh);

  RowPrinter printer(inputs, common.json);
  session.lookup(request, inputs.entries, [&](const v1::Result& result) {
    const formats::Entry& entry = inputs.entries.at(result.index());
    printer.print(entry, row_of(entry, result));
  });
  notice(printer.summary());
  return inputs.exit_code(printer.failed());
}

}  // namespace hone::cli
