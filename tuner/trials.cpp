#include "tuner/trials.h"

#include <fmt/format.h>

#include <algorithm>

#include "proto/digest.h"
#include "tuner/workers/text.h"

namespace hone::tuner {
namespace {

constexpr size_t kPrepareTag = std::numeric_limits<size_t>::max();
// One running and one waiting keep the runner busy, and the rest can still learn from the verdicts.
constexpr int kMostRunning = 2;
constexpr int kFatalsPerFamily = 3;
// A lone launch also pays for being launched, hence the allowance.
constexpr double kHopelessFactor = 3;
constexpr double kLaunchAllowanceUs = 30;
constexpr std::chrono::duration<double> kLongestBudget = std::chrono::years(1);

std::string fingerprint(const v1::Plan& plan) {
  std::string text = plan.code_digest();
  for (const v1::Launch& launch : plan.launches()) text += launch.SerializeAsString();
  return text;
}

}  // namespace

Trials::Trials(Session& session, std::vector<kernels::Choice> choices, Rules rules)
    : session_(session),
      choices_(std::move(choices)),
      rules_(std::move(rules)),
      trials_(choices_.size()),
      caller_{session.caller().priority, session.caller().ticket, abandon_.get_token()} {
  if (session.runner() == nullptr || session.output_is_empty()) return;
  wire::Task task = session.run_task();
  task.mutable_prepare();
  session.runner()->submit(caller_, std::move(task), inbox_, kPrepareTag);
}

Trials::~Trials() { abandon_.request_stop(); }

void Trials::evaluate(const Picks& picks) {
  for (const size_t index : picks) {
    Trial::State& state = trials_[index].state;
    if (state == Trial::State::set_aside) std::erase(judged_, index);
    (state == Trial::State::set_aside ? to_run_ : to_compile_).push_back(index);
    state = Trial::State::taken;
  }
  while (!to_compile_.empty() || !to_run_.empty() || compiling_ + running_ > 0) {
    const auto deadline = any_right_ ? deadline_ : std::nullopt;
    out_of_time_ = deadline && Clock::now() >= *deadline;
    if (out_of_time_) return;
    session_.crew().cores.place(0);
    feed_workers();
    if (compiling_ + running_ == 0) return;
    std::optional<Answer> answer = inbox_->take(session_.caller().stop, deadline);
    if (!answer) continue;
    if (answer->tag == kPrepareTag) {
      // Throws if the problem itself does not fit.
      answer->reply();
    } else if (trials_[answer->tag].plan.code_object().empty()) {
      on_compiled(*answer);
    } else {
      on_run(*answer);
    }
  }
}

Picks Trials::in_state(Trial::State state) const {
  Picks picks;
  for (size_t i = 0; i < trials_.size(); ++i) {
    if (trials_[i].state == state) picks.push_back(i);
  }
  return picks;
}

void Trials::feed_workers() {
  const auto next = [](std::deque<size_t>& queue) {
    const size_t index = queue.front();
    queue.pop_front();
    return index;
  };
  while (!to_run_.empty() && running_ < kMostRunning) start_running(next(to_run_));
  // Enough to hold every compiler against later callers, without planning the whole list at once.
  while (!to_compile_.empty() && compiling_ < 2 * session_.crew().compilers.size()) {
    start_compiling(next(to_compile_));
  }
}

void Trials::start_compiling(size_t index) {
  if (dropped(index)) return;
  const v1::Problem& problem = session_.problem();
  const kernels::Choice& choice = choices_[index];
  Trial& trial = trials_[index];
  trial.result.set_family(choice.family);
  trial.result.set_config(format_config(choice.config));
  try {
    trial.plan = session_.crew().options.space.plan(problem, session_.device(), choice);
  } catch (const std::exception& error) {
    return reject(index, v1::Candidate::COMPILE_FAILED, as_detail(error.what()));
  }
  const int64_t workspace = trial.plan.scratch_bytes() + trial.plan.state_bytes();
  if (problem.has_max_workspace_bytes() && workspace > problem.max_workspace_bytes()) {
    return reject(index, v1::Candidate::OVER_RESOURCES,
                  fmt::format("needs {} bytes of workspace", workspace));
  }
  if (session_.output_is_empty()) {
    trial.result.set_outcome(v1::Candidate::VERIFIED);
    return conclude(index, Trial::State::right);
  }
  wire::Task task = session_.compile_task(std::move(*trial.plan.mutable_source()));
  trial.plan.clear_source();
  session_.crew().compilers.submit(caller_, std::move(task), inbox_, index);
  ++compiling_;
}

void Trials::on_compiled(Answer& answer) {
  --compiling_;
  if (rules_.budget && !deadline_) {
    deadline_ = answer.started + std::chrono::duration_cast<Clock::duration>(
                                     std::min(*rules_.budget, kLongestBudget));
  }
  const size_t index = answer.tag;
  Trial& trial = trials_[index];
  wire::Reply& reply = answer.reply();
  trial.result.MergeFrom(reply.results(0));
  trial.result.set_compile_ms(static_cast<float>(answer.milliseconds));
  if (reply.data().empty()) return conclude(index, Trial::State::rejected);

  compiler_ = reply.gpus(0).compiler();
  trial.plan.set_code_digest(digest(reply.data()));
  trial.plan.set_code_object(std::move(*reply.mutable_data()));
  const size_t first = seen_.emplace(fingerprint(trial.plan), index).first->second;
  if (rules_.skip_duplicates && first != index) {
    return reject(index, v1::Candidate::DUPLICATE, "of " + trials_[first].result.config());
  }
  const int spilled_bytes = trial.result.resources().scratch_bytes();
  if (spilled_bytes > rules_.most_spilled_bytes) {
    trial.result.set_outcome(v1::Candidate::OVER_RESOURCES);
    trial.result.set_detail(fmt::format("spills {} bytes a thread", spilled_bytes));
    return conclude(index, Trial::State::set_aside);
  }
  to_run_.push_back(index);
}

void Trials::start_running(size_t index) {
  Trial& trial = trials_[index];
  if (session_.runner() == nullptr) {
    trial.result.clear_outcome();
    return conclude(index, Trial::State::right);
  }
  if (dropped(index)) return;
  wire::Task task = session_.run_task({&trial.plan});
  task.mutable_check()->set_screen(rules_.screen);
  if (best_us_ > 0) {
    task.mutable_check()->set_hopeless_us(kHopelessFactor * best_us_ + kLaunchAllowanceUs);
  }
  session_.runner()->submit(caller_, std::move(task), inbox_, index);
  ++running_;
}

void Trials::on_run(Answer& answer) {
  --running_;
  v1::Candidate& result = trials_[answer.tag].result;
  try {
    take_verdict(result, answer.reply().results(0));
  } catch (const OutOfMemory&) {
    out_of_memory_ = std::current_exception();
    return;
  }
  const auto outcome = result.outcome();
  const bool right = outcome == v1::Candidate::TIMED || outcome == v1::Candidate::VERIFIED;
  FamilyRecord& family = families_[result.family()];
  family.right += right ? 1 : 0;
  family.fatal += outcome == v1::Candidate::CRASHED || outcome == v1::Candidate::TIMED_OUT ? 1 : 0;
  if (result.has_timing() && (best_us_ == 0 || score_us(result.timing()) < best_us_)) {
    best_us_ = score_us(result.timing());
  }
  conclude(answer.tag, right ? Trial::State::right : Trial::State::rejected);
}

void Trials::conclude(size_t index, Trial::State state) {
  trials_[index].state = state;
  if (state == Trial::State::rejected) trials_[index].plan = {};
  any_right_ = any_right_ || state == Trial::State::right;
  judged_.push_back(index);
  if (rules_.on_verdict) rules_.on_verdict();
}

void Trials::reject(size_t index, v1::Candidate::Outcome outcome, const std::string& detail) {
  trials_[index].result.set_outcome(outcome);
  trials_[index].result.set_detail(detail);
  conclude(index, Trial::State::rejected);
}

bool Trials::dropped(size_t index) {
  const FamilyRecord& family = families_[choices_[index].family];
  return rules_.drop_fatal_families &&
         family.fatal - family.right >= (any_right_ ? kFatalsPerFamily : 2 * kFatalsPerFamily);
}

}  // namespace hone::tuner
