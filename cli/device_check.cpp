// `devices --check`: one kernel of each family, from source to timing.
#include <fmt/format.h>

#include <set>
#include <sstream>

#include "cli/output.h"
#include "cli/rows.h"
#include "cli/session.h"
#include "formats/read.h"
#include "proto/json.h"
#include "tuner/tuner.h"

namespace hone::cli {
namespace {

std::vector<formats::Entry> check_problems() {
  std::istringstream text{std::string(embedded_files().at("cli/check.jsonl"))};
  formats::ProblemSet problems;
  formats::read_stream(text, "check.jsonl", problems);
  return std::move(problems).entries();
}

std::vector<v1::Candidate> try_families(tuner::Tuner& local, const v1::Problem& problem,
                                        const v1::Device& device) {
  try {
    const v1::Record record =
        local.tune({.problem = problem, .device = device, .effort = v1::EXHAUSTIVE});
    return {record.candidates().begin(), record.candidates().end()};
  } catch (const tuner::NoKernel& error) {
    return error.candidates;
  }
}

// Returns how many kernels failed.
int check_device(tuner::Tuner& local, const v1::Device& device, bool json) {
  const std::string heading = fmt::format("hone {} on {}, {}", HONE_VERSION, device_text(device),
                                          local.provenance(device).compiler());
  json ? notice(heading) : print_line(heading);
  int failures = 0;
  std::vector<std::string> untried = kernels::family_names();
  for (const formats::Entry& entry : check_problems()) {
    for (const v1::Candidate& candidate : try_families(local, entry.problem, device)) {
      const auto outcome = candidate.outcome();
      const bool right = outcome == v1::Candidate::TIMED || outcome == v1::Candidate::VERIFIED ||
                         outcome == v1::Candidate::DUPLICATE;
      failures += right ? 0 : 1;
      std::erase(untried, candidate.family());
      report::CandidateRow row = row_of(candidate);
      row.set_label(entry.label);
      print_line(
          json ? to_json(row)
               : fmt::format("  {:22} {:12} {:>9} us  {}", entry.label, candidate.family(),
                             time_text(row.time_us()),
                             right ? "ok"
                                   : fmt::format("{} [{}] {}", v1::Candidate::Outcome_Name(outcome),
                                                 candidate.config(), candidate.detail())));
    }
  }
  if (!untried.empty()) notice(fmt::format("not for this device: {}", fmt::join(untried, ", ")));
  return failures;
}

}  // namespace

int check_command(const CommonOptions& common) {
  tuner::Tuner local({.device = common.service.device_or_gpu(),
                      .space = {.candidates = kernels::first_of_each_family}});
  std::set<std::string> kinds;
  int failures = 0;
  for (const v1::Device& device : local.devices()) {
    notice_if_emulated(common.service.device, device);
    if (kinds.insert(device.SerializeAsString()).second) {
      failures += check_device(local, device, common.json);
    }
  }
  notice(failures == 0 ? "the check passed" : counted(failures, "kernel") + " failed the check");
  return failures == 0 ? kDone : kFailed;
}

}  // namespace hone::cli
