#include "tuner/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "proto/digest.h"
#include "tuner/trials.h"

namespace hone::tuner {
namespace {

using TrialState = Trial::State;

// Timing judges a small spill better than a rule can. Nothing that spills more ever wins.
constexpr int kMostTimedSpillBytes = 512;
// After this many verdicts with no right kernel, one that spills will do.
constexpr size_t kVerdictsBeforeSpilling = 15;
// With this many broken kernels and no right one, the rest of the list is broken too.
constexpr int kMostFailures = 48;

// How far behind the best a screened candidate may be and still count.
constexpr double kLeaderMargin = 1.25;
constexpr double kFinalistMargin = 1.08;
constexpr size_t kMostLeaders = 3;
constexpr double kWorthAnotherRound = 0.99;
constexpr double kLongKernelUs = 3;

constexpr double kVeryLongKernelUs = 2000;
constexpr int kVeryLongKernelReplays = 3;

bool is_failure(const v1::Candidate& candidate) {
  return candidate.outcome() != v1::Candidate::DUPLICATE &&
         candidate.outcome() != v1::Candidate::OVER_RESOURCES;
}

class Search {
 public:
  Search(Session& session, const Request& request, const SearchOptions& options)
      : session_(session),
        request_(request),
        options_(options),
        timed_(request.effort != v1::BEST_GUESS && !session.output_is_empty()),
        trials_(session, session.crew().options.space.candidates(request.problem, request.device),
                {.screen = timed_,
                 .drop_fatal_families = request.effort != v1::EXHAUSTIVE,
                 .most_spilled_bytes = timed_ ? kMostTimedSpillBytes : 0,
                 .budget = timed_ ? request.budget : std::nullopt,
                 .on_verdict = [this] { report_progress(); }}) {}

  v1::Record run() {
    if (timed_ && !trials_.choices().empty()) open();
    find_any_right_kernel();
    if (!timed_) return record_of(trials_.in_state(TrialState::right).front());
    refine();
    return record_of(hold_final());
  }

 private:
  void evaluate(const Picks& picks, int still_to_come = 0) {
    planned_ =
        std::min(trials_.judged().size() + picks.size() + still_to_come, trials_.choices().size());
    trials_.evaluate(picks);
  }

  void report_progress() const {
    if (!request_.progress) return;
    request_.progress(
        {static_cast<int>(trials_.judged().size()), static_cast<int>(planned_), trials_.best_us()});
  }

  void open() {
    if (request_.effort == v1::EXHAUSTIVE) return evaluate(trials_.in_state(TrialState::untried));
    evaluate(opening_picks(trials_.choices(), request_.hints, options_.first_round),
             options_.rounds * options_.later_round);
  }

  // Goes down the list in ever larger steps. Throws if nothing is right.
  void find_any_right_kernel() {
    for (size_t step = 1; trials_.in_state(TrialState::right).empty();) {
      Picks untried = trials_.in_state(TrialState::untried);
      if (failures().size() >= kMostFailures) untried.clear();
      const Picks spilling = trials_.in_state(TrialState::set_aside);
      if (!spilling.empty() &&
          (untried.empty() || trials_.judged().size() >= kVerdictsBeforeSpilling)) {
        evaluate({*std::min_element(spilling.begin(), spilling.end(), [&](size_t a, size_t b) {
          return trials_[a].result.resources().scratch_bytes() <
                 trials_[b].result.resources().scratch_bytes();
        })});
        continue;
      }
      if (untried.empty()) fail();
      untried.resize(std::min(step, untried.size()));
      evaluate(untried);
      step = std::min<size_t>(2 * step, 16);
    }
  }

  void refine() {
    for (int round = 0; !trials_.out_of_time(); ++round) {
      const double before_us = trials_.best_us();
      if (round >=
          (before_us > kLongKernelUs ? options_.rounds_for_long_kernels : options_.rounds)) {
        return;
      }
      std::vector<bool> tried(trials_.choices().size(), true);
      for (const size_t index : trials_.in_state(TrialState::untried)) tried[index] = false;
      evaluate(neighbours(trials_.choices(), tried, leaders(kMostLeaders, kLeaderMargin),
                          options_.later_round));
      if (trials_.best_us() >= before_us * kWorthAnotherRound) return;
    }
  }

  size_t hold_final() {
    while (true) {
      find_any_right_kernel();
      const Picks picks = leaders(std::max(options_.finalists, 1), kFinalistMargin);
      if (trials_.out_of_time()) return picks.front();
      std::vector<const v1::Plan*> plans;
      plans.reserve(picks.size());
      for (const size_t index : picks) plans.push_back(&trials_[index].plan);
      const double expected_us = trials_[picks.back()].result.timing().serial_us();
      const int most = expected_us > kVeryLongKernelUs ? kVeryLongKernelReplays : options_.replays;
      const auto results = session_.race(plans, expected_us, std::min(most, options_.replays));

      std::vector<Finalist> finalists;
      for (size_t i = 0; i < picks.size(); ++i) {
        Trial& trial = trials_[picks[i]];
        take_verdict(trial.result, results[i]);
        if (trial.result.outcome() != v1::Candidate::TIMED) {
          trial.state = TrialState::rejected;
          continue;
        }
        finalists.push_back({picks[i], score_us(trial.result.timing()),
                             trial.plan.scratch_bytes() + trial.plan.state_bytes()});
      }
      if (!finalists.empty()) return pick_winner(finalists);
    }
  }

  // The best of the right kernels, best first.
  Picks leaders(size_t most, double margin) {
    const auto score = [&](size_t index) { return score_us(trials_[index].result.timing()); };
    Picks picks = trials_.in_state(TrialState::right);
    std::stable_sort(picks.begin(), picks.end(),
                     [&](size_t a, size_t b) { return score(a) < score(b); });
    picks.resize(std::min(most, picks.size()));
    while (score(picks.back()) > margin * score(picks.front())) picks.pop_back();
    return picks;
  }

  std::vector<v1::Candidate> candidates() {
    std::vector<v1::Candidate> all;
    all.reserve(trials_.judged().size());
    for (const size_t index : trials_.judged()) all.push_back(trials_[index].result);
    return all;
  }

  std::vector<v1::Candidate> failures() {
    std::vector<v1::Candidate> all = candidates();
    std::erase_if(all, std::not_fn(is_failure));
    return all;
  }

  [[noreturn]] void fail() {
    if (trials_.out_of_memory()) std::rethrow_exception(trials_.out_of_memory());
    const std::vector<v1::Candidate> all = candidates();
    std::string message = fmt::format("none of {} candidates works", all.size());
    for (size_t i = 0; i < std::min<size_t>(all.size(), 3); ++i) {
      message += fmt::format("; {} {}: {}: {:.400}", all[i].family(), all[i].config(),
                             v1::Candidate::Outcome_Name(all[i].outcome()), all[i].detail());
    }
    throw NoKernel(message, all);
  }

  // Returns false if no timing of the winner could be trusted.
  static bool settle_timing(Trial& winner) {
    if (!winner.result.has_timing()) return true;
    if (!winner.result.detail().empty()) {
      winner.result.clear_timing();
      winner.result.set_outcome(v1::Candidate::VERIFIED);
      return false;
    }
    v1::Timing& timing = *winner.result.mutable_timing();
    if (timing.serial_us() < timing.time_us()) {
      timing.set_time_us(timing.serial_us());
      for (auto& launch : *winner.plan.mutable_launches()) launch.set_dependent_launch(false);
    }
    return true;
  }

  v1::Record record_of(size_t index) {
    Trial& winner = trials_[index];
    const bool trusted = settle_timing(winner);
    v1::Record record;
    *record.mutable_problem() = request_.problem;
    *record.mutable_device() = session_.device();
    record.set_timing_mode(request_.timing_mode == v1::ALL_WARM ? v1::ALL_WARM : v1::COLD_WEIGHTS);
    record.set_effort(request_.effort == v1::EFFORT_UNSPECIFIED ? v1::STANDARD : request_.effort);
    record.set_cut_short(!trusted || trials_.out_of_time() || trials_.out_of_memory());
    *record.mutable_winner() = winner.result;
    for (v1::Candidate& candidate : candidates()) *record.add_candidates() = std::move(candidate);

    v1::Plan& plan = *record.mutable_plan() = std::move(winner.plan);
    const Space& space = session_.crew().options.space;
    plan.set_source(
        space.plan(request_.problem, request_.device, trials_.choices()[index]).source());
    if (!plan.source().empty()) plan.set_source_digest(digest(plan.source()));

    v1::Provenance& provenance = *record.mutable_provenance() =
        current_provenance(trials_.compiler());
    const std::vector<std::string> families = kernels::family_names();
    if (std::find(families.begin(), families.end(), winner.result.family()) != families.end()) {
      provenance.set_family_revision(kernels::revision(winner.result.family()));
    }
    provenance.set_tuned_at_unix_seconds(
        std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()));
    provenance.set_tuning_seconds(std::chrono::duration<double>(Clock::now() - began_).count());
    return record;
  }

  Clock::time_point began_ = Clock::now();
  Session& session_;
  const Request& request_;
  SearchOptions options_;
  bool timed_;
  Trials trials_;
  size_t planned_ = 0;
};

}  // namespace

SearchOptions SearchOptions::scaled_to(int candidates) {
  SearchOptions options;
  options.later_round = std::max(candidates, 0) / 4;
  options.first_round = std::max(candidates - options.rounds * options.later_round, 1);
  return options;
}

v1::Provenance current_provenance(const std::string& compiler) {
  v1::Provenance provenance;
  provenance.set_hone_version(HONE_VERSION);
  provenance.set_kernels_digest(kernels::sources_digest());
  provenance.set_compiler(compiler);
  return provenance;
}

v1::Record search(Session& session, const Request& request, const SearchOptions& options) {
  return Search(session, request, options).run();
}

}  // namespace hone::tuner
