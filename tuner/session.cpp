#include "tuner/session.h"

#include "proto/tensors.h"

namespace hone::tuner {
namespace {

using Seconds = std::chrono::duration<double>;

}  // namespace

Crew::Crew(Options given)
    : options(std::move(given)),
      compilers(kCompilerRole, options.compilers > 0 ? options.compilers : cores.count(), cores) {}

Caller Crew::next_caller(Priority priority, std::stop_token stop) {
  return {std::move(priority), tickets++, std::move(stop)};
}

Session::Session(Crew& crew, Station& station, Caller caller, const v1::Problem& problem,
                 v1::TimingMode timing_mode)
    : crew_(crew), station_(station), caller_(std::move(caller)) {
  *task_.mutable_gpu() = station.gpu;
  *task_.mutable_problem() = problem;
  task_.set_timing_mode(timing_mode);
  const std::chrono::seconds usual(station.emulated() ? 60 : 3);
  task_.set_timeout_seconds(Seconds(crew.options.run_timeout.value_or(usual)).count());
  ++station_.sessions;
  crew.cores.place(0);
}

Session::~Session() {
  --station_.sessions;
  if (runner() == nullptr) return;
  wire::Task task = run_task();
  task.mutable_release();
  runner()->submit({caller_.priority, caller_.ticket}, std::move(task), std::make_shared<Inbox>());
}

bool Session::output_is_empty() const { return tensors(problem()).back().elements() == 0; }

wire::Task Session::compile_task(std::string source) const {
  wire::Task task;
  *task.mutable_gpu() = station_.gpu;
  task.set_timeout_seconds(Seconds(crew_.options.compile_timeout).count());
  task.set_compile(std::move(source));
  return task;
}

wire::Task Session::run_task(const std::vector<const v1::Plan*>& plans) const {
  wire::Task task = task_;
  for (const v1::Plan* plan : plans) {
    *task.add_plans() = *plan;
    task.mutable_plans()->rbegin()->clear_source();
  }
  return task;
}

std::vector<v1::Candidate> Session::race(const std::vector<const v1::Plan*>& plans,
                                         double expected_us, int replays) {
  const auto call = [&](const std::vector<const v1::Plan*>& entrants) {
    wire::Task task = run_task(entrants);
    task.mutable_race()->set_expected_us(expected_us);
    task.mutable_race()->set_replays(replays);
    return runner()->call(caller_, std::move(task));
  };
  const wire::Reply reply = call(plans);
  std::vector<v1::Candidate> results(reply.results().begin(), reply.results().end());
  // A failure shows in the last result, but any of the plans may have caused it.
  if (plans.size() > 1 && results.back().outcome() != v1::Candidate::TIMED) {
    for (size_t i = 0; i < plans.size(); ++i) results[i] = call({plans[i]}).results(0);
  }
  return results;
}

void take_verdict(v1::Candidate& candidate, const v1::Candidate& verdict) {
  candidate.clear_timing();
  candidate.clear_detail();
  candidate.MergeFrom(verdict);
}

}  // namespace hone::tuner
