// Takes choices through planning, compiling and the runner, and keeps what became of each.
#pragma once

#include <deque>
#include <limits>
#include <map>
#include <vector>

#include "tuner/selection.h"
#include "tuner/session.h"

namespace hone::tuner {

struct Trial {
  enum class State {
    untried,
    // Under way, or dropped with no verdict.
    taken,
    // Compiled, but spills too much to be run while there is an alternative.
    set_aside,
    rejected,
    // Verified or, with no runner, compiled.
    right,
  };

  State state = State::untried;
  v1::Candidate result;
  // Without its source, which can be planned again.
  v1::Plan plan;
};

class Trials {
 public:
  struct Rules {
    bool screen = false;
    bool skip_duplicates = true;
    // Gives up on a family whose kernels mostly crash or hang: each costs a new runner.
    bool drop_fatal_families = false;
    int most_spilled_bytes = std::numeric_limits<int>::max();
    std::optional<std::chrono::duration<double>> budget;
    // Called after each verdict.
    std::function<void()> on_verdict;
  };

  Trials(Session& session, std::vector<kernels::Choice> choices, Rules rules);
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;
  ~Trials();

  // Returns when each pick has its verdict, or when the budget is spent and some kernel is right.
  // A pick that was set aside is run after all.
  void evaluate(const Picks& picks);

  [[nodiscard]] const std::vector<kernels::Choice>& choices() const { return choices_; }
  [[nodiscard]] Trial& operator[](size_t index) { return trials_[index]; }
  // In list order.
  [[nodiscard]] Picks in_state(Trial::State state) const;
  // Those with a verdict, in the order of the verdicts.
  [[nodiscard]] const Picks& judged() const { return judged_; }
  // The best screening score; 0 if there is none yet.
  [[nodiscard]] double best_us() const { return best_us_; }
  [[nodiscard]] bool out_of_time() const { return out_of_time_; }
  // Set if a candidate's workspace did not fit the device. It then has no verdict.
  [[nodiscard]] const std::exception_ptr& out_of_memory() const { return out_of_memory_; }
  // Name and version, once something has been compiled.
  [[nodiscard]] const std::string& compiler() const { return compiler_; }

 private:
  struct FamilyRecord {
    int right = 0, fatal = 0;
  };

  void feed_workers();
  void start_compiling(size_t index);
  void start_running(size_t index);
  void on_compiled(Answer& answer);
  void on_run(Answer& answer);
  void conclude(size_t index, Trial::State state);
  void reject(size_t index, v1::Candidate::Outcome outcome, const std::string& detail);
  [[nodiscard]] bool dropped(size_t index);

  Session& session_;
  std::vector<kernels::Choice> choices_;
  Rules rules_;
  std::vector<Trial> trials_;
  Picks judged_;

  // Ends with this object, so that the workers drop what is still queued.
  std::stop_source abandon_;
  Caller caller_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::deque<size_t> to_compile_, to_run_;
  int compiling_ = 0, running_ = 0;

  // From code and launches to the first choice that had them.
  std::map<std::string, size_t> seen_;
  std::map<std::string, FamilyRecord> families_;
  std::optional<Clock::time_point> deadline_;
  double best_us_ = 0;
  bool any_right_ = false, out_of_time_ = false;
  std::exception_ptr out_of_memory_;
  std::string compiler_;
};

}  // namespace hone::tuner
