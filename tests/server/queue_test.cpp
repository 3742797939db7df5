#include <cmath>
#include <future>

#include "tests/server/fixture.h"

namespace hone::samples {
namespace {

using Queue = ServerTest;

bool is_problem(const tuner::Request& request, int index) {
  return request.problem.SerializeAsString() == problem(index).SerializeAsString();
}

TEST_F(Queue, ReportsProgressWithAnEstimate) {
  backend->hold(true);
  Client client = start();
  TuneStream stream = client.start(tuning(0, 3));
  ASSERT_TRUE(began(1));
  v1::Progress progress;
  ASSERT_TRUE(eventually([&] { return (progress = stream.next_progress()).has_eta_seconds(); }));
  EXPECT_EQ(progress.results_total(), 3);
  EXPECT_EQ(progress.running(), 1);
  EXPECT_EQ(progress.candidates_tried(), 1);
}

TEST_F(Queue, IdenticalRequestsShareAJobThatOutlivesItsFirstClient) {
  backend->hold(true);
  Client client = start();
  TuneStream first = client.start(tuning(0));
  TuneStream second = client.start(tuning(0));
  TuneStream third = client.start(tuning(0));
  for (TuneStream* stream : {&first, &second, &third}) stream->next_progress();
  first.cancel();
  second.next_progress();
  backend->hold(false);
  EXPECT_THAT(second.rest(), ElementsAre(has_status(Result::TUNED)));
  EXPECT_THAT(third.rest(), ElementsAre(has_status(Result::TUNED)));
  EXPECT_EQ(backend->requests().size(), 1);
}

TEST_F(Queue, InteractiveRequestsOvertakeAWarmUp) {
  backend->hold(true);
  Client client = start();
  TuneStream warm_up = client.start(tuning(0, 5));
  warm_up.next_progress();
  ASSERT_TRUE(began(1));
  TuneStream urgent = client.start(tuning(4));
  ASSERT_TRUE(began(2));
  const auto requests = backend->requests();
  EXPECT_TRUE(is_problem(requests[1], 4));
  EXPECT_GT(requests[1].priority.level(), requests[0].priority.level());
  backend->hold(false);
  EXPECT_THAT(warm_up.rest(),
              testing::AllOf(testing::SizeIs(5), testing::Each(has_status(Result::TUNED))));
  EXPECT_EQ(backend->requests().size(), 5);
}

TEST_F(Queue, AnInteractiveRequestHurriesTheRunningWarmUpThatItJoins) {
  backend->hold(true);
  Client client = start();
  TuneStream warm_up = client.start(tuning(0, 2));
  ASSERT_TRUE(began(1));
  const tuner::Priority running = backend->requests()[0].priority;
  const int before = running.level();
  TuneStream urgent = client.start(tuning(0));
  urgent.next_progress();
  EXPECT_GT(running.level(), before);
  backend->hold(false);
  EXPECT_THAT(urgent.rest(), ElementsAre(has_status(Result::TUNED)));
  warm_up.rest();
  EXPECT_EQ(backend->requests().size(), 2);
}

TEST_F(Queue, CancellingOrADeadlineStopsTheSearchAndDropsTheRest) {
  backend->hold(true);
  Client client = start();
  {
    const TuneStream cancelled = client.start(tuning(0, 9));
    ASSERT_TRUE(began(1));
  }
  EXPECT_TRUE(eventually([&] { return backend->cancelled() == 1; }));
  TuneStream late = client.start(tuning(0, 9), std::chrono::milliseconds(700));
  late.rest();
  EXPECT_EQ(late.status.error_code(), grpc::DEADLINE_EXCEEDED);
  EXPECT_TRUE(eventually([&] { return backend->cancelled() == std::ssize(backend->requests()); }));
  EXPECT_LE(backend->cancelled(), 2);

  backend->hold(false);
  EXPECT_THAT(client.tune(tuning(0)), ElementsAre(has_status(Result::TUNED)));
}

TEST_F(Queue, WhenFullRefusesAtOnceButAdmitsAnInteractiveRequest) {
  options.queue_limit = 2;
  backend->hold(true);
  Client client = start();
  TuneStream stream = client.start(tuning(0, 6));
  EXPECT_THAT(stream.next(),
              testing::Optional(failed_with(v1::Failure::RESOURCE_EXHAUSTED, "queue")));
  TuneStream urgent = client.start(tuning(9));
  urgent.next_progress();
  backend->hold(false);
  EXPECT_THAT(urgent.rest(), ElementsAre(has_status(Result::TUNED)));
}

TEST_F(Queue, OutOfMemoryFailsOneProblemAndStoresNoVerdict) {
  backend->finish = [](const tuner::Request& request, v1::Record&) {
    if (is_problem(request, 1)) throw tuner::OutOfMemory("needs 99 GB");
  };
  start().lookup(lookup_of(1));
  EXPECT_THAT(
      start().tune(tuning(0, 3)),
      ElementsAre(has_status(Result::TUNED), failed_with(v1::Failure::RESOURCE_EXHAUSTED, "99 GB"),
                  has_status(Result::TUNED)));
  EXPECT_EQ(start().call(&v1::Autotuner::Stub::ListMisses, {}).problems_size(), 0);
  backend->finish = {};
  EXPECT_THAT(start().tune(tuning(1)), ElementsAre(has_status(Result::TUNED)));
}

TEST_F(Queue, SearchesAgainOnlyWhereThatCouldDoBetter) {
  backend->finish = [](const tuner::Request& request, v1::Record& made) {
    made.set_cut_short(request.budget.has_value());
  };
  Client client = start();
  const auto tune = [&](v1::Effort effort, double budget_seconds, bool force = false) {
    v1::TuneRequest request = tuning(0);
    request.set_effort(effort);
    request.set_budget_seconds(budget_seconds);
    request.set_force(force);
    return client.tune(request).at(0);
  };
  EXPECT_EQ(tune(v1::BEST_GUESS, 0).status(), Result::UNTUNED);
  EXPECT_TRUE(tune(v1::STANDARD, 0.25).record().cut_short());
  EXPECT_EQ(tune(v1::STANDARD, 0.25).status(), Result::CACHED);
  EXPECT_EQ(tune(v1::STANDARD, 0).status(), Result::TUNED);
  EXPECT_EQ(tune(v1::STANDARD, 0).status(), Result::CACHED);
  EXPECT_EQ(tune(v1::EXHAUSTIVE, 0).status(), Result::TUNED);
  EXPECT_EQ(tune(v1::STANDARD, 0).status(), Result::CACHED);
  EXPECT_EQ(tune(v1::STANDARD, 0.25, true).record().effort(), v1::EXHAUSTIVE);
  EXPECT_EQ(backend->requests().size(), 5);
}

TEST_F(Queue, PassesOnTheRequestAndTheNeighboursWinners) {
  Client client = start();
  client.tune(tuning(0));
  v1::TuneRequest request = tuning(2);
  request.set_candidates(200);
  request.mutable_target()->set_timing_mode(v1::ALL_WARM);
  client.tune(request);
  const tuner::Request seen = backend->requests().at(1);
  ASSERT_EQ(seen.hints.size(), 1);
  EXPECT_EQ(seen.hints[0].config(), record(0).winner().config());
  EXPECT_EQ(seen.timing_mode, v1::ALL_WARM);
  EXPECT_TRUE(seen.search.has_value());
  EXPECT_EQ(client.lookup(lookup_of(2)).status(), Result::MISS);

  request.set_budget_seconds(NAN);
  client.tune(request);
  EXPECT_THAT(client.status, refused_with(grpc::INVALID_ARGUMENT, "budgetSeconds"));
}

TEST_F(Queue, StoppingFinishesWhatRunsAndFailsWhatWaits) {
  options.drain = std::chrono::seconds(60);
  backend->hold(true);
  Client client = start();
  TuneStream stream = client.start(tuning(0, 2));
  stream.next_progress();
  ASSERT_TRUE(began(1));
  auto stopped = std::async(std::launch::async, [&] { server.reset(); });
  EXPECT_THAT(stream.next(), testing::Optional(failed_with(v1::Failure::UNAVAILABLE, "stopping")));
  EXPECT_FALSE(client.serving());
  EXPECT_EQ(client.lookup(lookup_of(0)).status(), Result::MISS);
  backend->hold(false);
  EXPECT_THAT(stream.rest(), ElementsAre(has_status(Result::TUNED)));
  stopped.get();
  EXPECT_EQ(start().lookup(lookup_of(0)).status(), Result::CACHED);
}

}  // namespace
}  // namespace hone::samples
