#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <deque>
#include <future>
#include <thread>

#include "cli/output.h"
#include "cli/rows.h"
#include "cli/session.h"
#include "proto/architecture.h"
#include "proto/digest.h"
#include "proto/json.h"
#include "tuner/tuner.h"

namespace hone::cli {
namespace {

// Readable, safe in any shell or folder, and distinct for distinct problems.
std::string file_stem(const formats::Entry& entry) {
  constexpr size_t kNameLength = 60;
  constexpr size_t kKeyLength = 12;
  std::string stem = name_of(entry).substr(0, kNameLength);
  for (char& c : stem) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  return stem + "-" + digest(entry.problem.SerializeAsString()).substr(0, kKeyLength);
}

// The recipe comes first. An empty output needs no kernel and has a recipe only.
std::vector<std::string> write_kernel(const std::filesystem::path& stem,
                                      const formats::Entry& entry, v1::Record record) {
  const bool amd = record.device().vendor() == v1::Device::AMD;
  std::vector<std::string> files{stem.string() + ".json"};
  v1::Plan& plan = *record.mutable_plan();
  if (!plan.launches().empty()) {
    write_bytes(files.emplace_back(stem.string() + (amd ? ".hip" : ".cu")), plan.source());
    write_bytes(files.emplace_back(stem.string() + (amd ? ".hsaco" : ".cubin")),
                plan.code_object());
  }
  plan.clear_source();
  plan.clear_code_object();
  record.clear_candidates();
  *record.mutable_problem() = entry.labelled();
  write_bytes(files.front(), to_json(record) + "\n");
  return files;
}

// By the index of the problem. The emulator's records never stand in for a GPU's.
std::map<size_t, v1::Result> stored_winners(const CommonOptions& common,
                                            const CompileOptions& options,
                                            const std::vector<formats::Entry>& entries) {
  const ServiceOptions& service = common.service;
  if (service.server.empty() && !options.database_named && !exists(service.database)) return {};
  const auto of_target = [&](const v1::Device& device) {
    return device.vendor() != v1::Device::EMULATOR &&
           processor_of(device.architecture()) == processor_of(options.target);
  };
  Session session(service, Session::Need::kReadOnly);
  const auto kinds = session.devices().kinds();
  if (std::none_of(kinds.begin(), kinds.end(),
                   [&](const auto& k) { return of_target(k.device()); })) {
    return {};
  }
  v1::BatchLookupRequest request;
  *request.mutable_target() = session.target();
  if (service.device_name.empty()) request.mutable_target()->set_device_name(options.target);
  request.mutable_include()->set_code_object(true);
  request.mutable_include()->set_source(true);
  std::map<size_t, v1::Result> winners;
  session.lookup(request, entries, [&](const v1::Result& result) {
    if (result.has_record() && of_target(result.record().device()))
      winners[result.index()] = result;
  });
  return winners;
}

v1::Result guess(tuner::CrossCompiler& compiler, const v1::Problem& problem,
                 const v1::Device& device) {
  v1::Result result;
  try {
    *result.mutable_record() = compiler.best_guess(problem, device);
    result.set_status(v1::Result::UNTUNED);
  } catch (const tuner::NoKernel& error) {
    result.set_status(v1::Result::FAILED);
    result.mutable_failure()->set_message(error.what());
  }
  return result;
}

}  // namespace

int compile_command(const CommonOptions& common, const CompileOptions& options) {
  const v1::Device device = kernels::nominal_device(options.target);
  const Inputs inputs = read_inputs(common.input);
  RowPrinter printer(inputs, common.json);
  if (inputs.all_rejected()) return kBadInput;
  const std::vector<formats::Entry>& entries = inputs.entries;
  const std::map<size_t, v1::Result> winners = stored_winners(common, options, entries);
  tuner::CrossCompiler compiler({.compilers = common.service.compilers});

  // Enough problems are under way to keep the compilers busy, and rows keep the files' order.
  const size_t ahead = 2 * std::max<size_t>({std::thread::hardware_concurrency(),
                                             static_cast<size_t>(common.service.compilers), 1});
  std::deque<std::future<v1::Result>> pending;
  for (size_t done = 0; done < entries.size(); ++done) {
    for (size_t i = done + pending.size(); i < std::min(done + ahead, entries.size()); ++i) {
      pending.push_back(std::async(std::launch::async, [&, i] {
        return winners.contains(i) ? winners.at(i) : guess(compiler, entries[i].problem, device);
      }));
    }
    const v1::Result result = pending.front().get();
    pending.pop_front();
    const formats::Entry& entry = entries[done];
    report::Row row = row_of(entry, result);
    if (result.has_record()) {
      create_directories(options.out);
      for (const auto& file :
           write_kernel(options.out / file_stem(entry), entry, result.record())) {
        row.add_files(file);
      }
    }
    printer.print(entry, row);
  }
  notice(printer.summary());
  return inputs.exit_code(printer.failed());
}

}  // namespace hone::cli
