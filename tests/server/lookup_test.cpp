#include <google/protobuf/util/json_util.h>

#include <fstream>
#include <future>

#include "db/sqlite.h"
#include "proto/rpc/channel.h"
#include "tests/server/fixture.h"

namespace hone::samples {
namespace {

using Stub = v1::Autotuner::Stub;

struct Lookup : ServerTest {
  static v1::LookupRequest fresh(int index) {
    v1::LookupRequest request = lookup_of(index);
    request.set_fresh(true);
    return request;
  }

  static v1::LookupRequest on(const std::string& device_name, int index) {
    v1::LookupRequest request = lookup_of(index);
    request.mutable_target()->set_device_name(device_name);
    return request;
  }
};

TEST_F(Lookup, MissesAndThenHitsUnderAnySpelling) {
  Client client = start();
  EXPECT_EQ(client.lookup(lookup_of(0)).status(), Result::MISS);
  EXPECT_THAT(client.tune(tuning(0)), ElementsAre(has_status(Result::TUNED)));

  v1::LookupRequest request = lookup_of(0);
  request.mutable_problem()->set_label("again");
  request.mutable_problem()->mutable_gemm()->clear_lda();
  const Result hit = start().lookup(request);
  EXPECT_EQ(hit.status(), Result::CACHED);
  EXPECT_EQ(hit.label(), "again");
  EXPECT_FALSE(hit.stale());
  EXPECT_EQ(hit.record().winner().config(), record(0).winner().config());
  EXPECT_EQ(backend->requests().size(), 1);
}

TEST_F(Lookup, SendsLargePartsInlineOrByDigest) {
  Client client = start();
  const v1::Plan bare = client.tune(tuning(0)).at(0).record().plan();
  EXPECT_EQ(bare.code_object() + bare.source(), "");

  v1::LookupRequest request = lookup_of(0);
  request.mutable_include()->set_code_object(true);
  request.mutable_include()->set_source(true);
  request.mutable_include()->set_candidates(true);
  const v1::Record whole = client.lookup(request).record();
  EXPECT_TRUE(whole.plan().SerializeAsString() == record(0).plan().SerializeAsString());
  EXPECT_EQ(whole.candidates_size(), 30);

  v1::GetBlobRequest blob;
  blob.set_digest(bare.code_digest());
  EXPECT_TRUE(client.call(&Stub::GetBlob, blob).data() == whole.plan().code_object());
  blob.set_digest("none");
  client.call(&Stub::GetBlob, blob);
  EXPECT_EQ(client.status.error_code(), grpc::NOT_FOUND);
}

TEST_F(Lookup, RefusesEveryInvalidProblemAndAnswersTheRest) {
  Client client = start();
  v1::BatchLookupRequest batch;
  std::ifstream cases(HONE_SOURCE_DIR "/tests/cases/invalid.jsonl");
  for (std::string line; std::getline(cases, line);) {
    v1::LookupRequest request;
    // The others are not even messages.
    if (!google::protobuf::util::JsonStringToMessage(line, request.mutable_problem()).ok())
      continue;
    client.lookup(request);
    EXPECT_EQ(client.status.error_code(), grpc::INVALID_ARGUMENT) << line;
    *batch.add_problems() = request.problem();
  }
  const int invalid = batch.problems_size();
  ASSERT_GT(invalid, 10);
  *batch.add_problems() = problem(0);

  v1::TuneRequest tune;
  *tune.mutable_problems() = batch.problems();
  const auto tuned = client.tune(tune);
  const auto found = client.lookup(batch).results();
  for (int i = 0; i < invalid; ++i) {
    EXPECT_NE(found.at(i).failure().field(), "");
    EXPECT_THAT(tuned.at(i),
                failed_with(v1::Failure::INVALID_ARGUMENT, found.at(i).failure().field()));
  }
  EXPECT_EQ(tuned.at(invalid).status(), Result::TUNED);
  EXPECT_EQ(found.at(invalid).status(), Result::CACHED);
  EXPECT_EQ(found.at(invalid).index(), invalid);
}

TEST_F(Lookup, RefusesCallsPastTheLimits) {
  Client client = start();
  v1::BatchLookupRequest batch;
  while (batch.problems_size() <= rpc::kMaxProblemsPerCall) batch.add_problems();
  client.lookup(batch);
  EXPECT_THAT(client.status, refused_with(grpc::INVALID_ARGUMENT, "limit of 10000"));

  v1::LookupRequest request = lookup_of(0);
  request.mutable_problem()->mutable_label()->resize(rpc::kMaxRequestBytes, 'x');
  client.lookup(request);
  EXPECT_EQ(client.status.error_code(), grpc::RESOURCE_EXHAUSTED);

  client.lookup(on(std::string(2000, 'x'), 0));
  EXPECT_THAT(client.status, refused_with(grpc::INVALID_ARGUMENT, "target"));
}

TEST_F(Lookup, WaitingGuessesHoldUpNoOtherLookup) {
  constexpr int kGuesses = 40;
  std::promise<void> release;
  backend->finish = [released = release.get_future().share()](const tuner::Request& request,
                                                              v1::Record&) {
    if (request.effort == v1::BEST_GUESS) released.wait();
  };
  Client client = start();
  client.tune(tuning(0));
  std::vector<std::future<Result>> guesses;
  for (int index = 1; index <= kGuesses; ++index) {
    guesses.push_back(std::async(std::launch::async, [this, index] {
      return Client(rpc::connect(options.listen)).lookup(lookup_of(index, v1::GUESS));
    }));
  }
  EXPECT_TRUE(
      eventually([&] { return client.call(&Stub::ListMisses, {}).problems_size() == kGuesses; }));
  EXPECT_EQ(client.lookup(lookup_of(0)).status(), Result::CACHED);
  release.set_value();
  for (auto& guess : guesses) EXPECT_TRUE(guess.get().has_record());
}

TEST_F(Lookup, AsksTheTunerForRoomWhereATuningDoesNot) {
  Client client = start();
  client.tune(tuning(0));
  EXPECT_EQ(backend->rooms_made, 0);
  client.lookup(lookup_of(0));
  EXPECT_EQ(backend->rooms_made, 1);
}

TEST_F(Lookup, AGuessDoesNotWaitForTuningAndIsReplacedByIt) {
  backend->hold(true);
  Client client = start();
  EXPECT_EQ(client.lookup(lookup_of(1, v1::QUEUE)).status(), Result::MISS);
  ASSERT_TRUE(began(1));

  const Result guess = client.lookup(lookup_of(0, v1::GUESS));
  EXPECT_EQ(guess.status(), Result::UNTUNED);
  EXPECT_EQ(guess.record().plan().launches_size(), 1);
  EXPECT_EQ(client.lookup(lookup_of(0, v1::GUESS)).status(), Result::UNTUNED);
  EXPECT_EQ(client.lookup(fresh(0)).status(), Result::MISS);

  backend->hold(false);
  EXPECT_TRUE(eventually([&] { return client.lookup(fresh(0)).status() == Result::CACHED; }));
  EXPECT_EQ(client.lookup(fresh(1)).status(), Result::CACHED);
  EXPECT_EQ(backend->requests().size(), 3);
}

TEST_F(Lookup, MissesOutliveTheServerUntilAWarmUpTakesThem) {
  Client first = start();
  for (const int index : {4, 5, 5}) first.lookup(lookup_of(index));
  Client client = start();
  v1::TuneRequest warm_up;
  *warm_up.mutable_problems() = client.call(&Stub::ListMisses, {}).problems();
  ASSERT_EQ(warm_up.problems_size(), 2);
  EXPECT_EQ(warm_up.problems(0).count(), 2);
  client.lookup(lookup_of(5));
  client.tune(warm_up);
  EXPECT_EQ(client.lookup(lookup_of(4)).status(), Result::CACHED);
  EXPECT_EQ(client.call(&Stub::ListMisses, {}).problems_size(), 0);
}

TEST_F(Lookup, StaleRecordsAreServedAndRetunedUnlessPinned) {
  backend->finish = [](const auto&, v1::Record& made) {
    made.mutable_provenance()->set_kernels_digest("older");
  };
  start().tune(tuning(0));
  server.reset();
  backend->finish = {};
  start().tune(tuning(1, 2));
  EXPECT_TRUE(start().lookup(lookup_of(0)).stale());
  backend->compiler = "nvrtc 14.0";
  Client client = start();
  pin(2);

  EXPECT_EQ(client.lookup(lookup_of(1)).status(), Result::CACHED);
  EXPECT_TRUE(client.lookup(lookup_of(1)).stale());
  EXPECT_EQ(client.lookup(fresh(1)).status(), Result::MISS);
  EXPECT_THAT(client.tune(tuning(0, 3)),
              ElementsAre(has_status(Result::TUNED), has_status(Result::TUNED),
                          has_status(Result::CACHED)));
  EXPECT_EQ(client.lookup(fresh(1)).status(), Result::CACHED);
  EXPECT_EQ(client.lookup(lookup_of(2)).record().provenance().compiler(), "nvrtc 13.0");
}

TEST_F(Lookup, AWithdrawnRevisionIsAMiss) {
  backend->finish = [](const auto&, v1::Record& made) {
    made.mutable_winner()->set_family(kernels::family_names().at(0));
    made.mutable_provenance()->set_family_revision(0);
  };
  start().tune(tuning(0, 2));
  server.reset();
  backend->finish = {};
  Client client = start();
  pin(1);
  for (const int index : {0, 1}) EXPECT_EQ(client.lookup(lookup_of(index)).status(), Result::MISS);
  EXPECT_THAT(client.tune(tuning(0, 2)),
              ElementsAre(has_status(Result::TUNED),
                          failed_with(v1::Failure::FAILED_PRECONDITION, "unpin")));
  EXPECT_EQ(client.lookup(lookup_of(0)).status(), Result::CACHED);
}

TEST_F(Lookup, EachKindOfDeviceHasItsOwnRecords) {
  backend->machine = {h100(), mi300x(), h100()};
  Client client = start();
  EXPECT_EQ(client.tune(tuning(0)).size(), 2);
  EXPECT_EQ(client.lookup(on("gfx942", 0)).record().device().product(), mi300x().product());
  EXPECT_EQ(client.lookup(on("h100", 0)).record().device().product(), h100().product());
  EXPECT_EQ(client.lookup(on("gfx90a", 0)).status(), Result::MISS);
  client.lookup(lookup_of(0));
  EXPECT_THAT(client.status, refused_with(grpc::INVALID_ARGUMENT, "MI300X"));

  v1::LookupRequest smaller = lookup_of(0);
  *smaller.mutable_target()->mutable_device() = h100();
  EXPECT_EQ(client.lookup(smaller).status(), Result::CACHED);
  smaller.mutable_target()->mutable_device()->set_compute_units(114);
  EXPECT_EQ(client.lookup(smaller).status(), Result::MISS);

  const auto kinds = client.call(&Stub::ListDevices, {}).kinds();
  ASSERT_EQ(kinds.size(), 2);
  EXPECT_EQ(kinds[0].count(), 2);
  EXPECT_EQ(kinds[1].records(), 1);
}

TEST_F(Lookup, AReadOnlyServerNeedsNoDeviceAndChangesNothing) {
  start().tune(tuning(0));
  server.reset();
  const std::string before = read_file(options.database);
  options.read_only = true;
  Client client = start();
  EXPECT_EQ(client.lookup(fresh(0)).status(), Result::CACHED);
  EXPECT_EQ(client.lookup(lookup_of(1, v1::GUESS)).status(), Result::MISS);
  EXPECT_THAT(client.tune(tuning(0, 2)),
              ElementsAre(has_status(Result::CACHED),
                          failed_with(v1::Failure::FAILED_PRECONDITION, "read-only")));
  server.reset();
  EXPECT_TRUE(read_file(options.database) == before);
}

TEST_F(Lookup, ADamagedFileIsRefusedAtStartAndLeftAlone) {
  start().tune(tuning(0, 4));
  server.reset();
  const std::string damaged = read_file(options.database).replace(8192, 9000, 9000, 'x');
  write_file(options.database, damaged);
  EXPECT_THAT([&] { start(); }, testing::ThrowsMessage<db::Error>(HasSubstr("damaged")));
  EXPECT_TRUE(read_file(options.database) == damaged);
}

TEST_F(Lookup, ADamagedRecordIsNeverServed) {
  Client running = start();
  const std::string sound = running.tune(tuning(0)).at(0).record().SerializeAsString();
  db::Connection(options.database, db::Connection::Mode::write)
      .run("UPDATE records SET plan = replace(plan, 'input', 'outpu')");
  // It may have copied the record into memory before the damage.
  if (const Result found = running.lookup(lookup_of(0)); running.status.ok()) {
    EXPECT_TRUE(found.record().SerializeAsString() == sound);
  } else {
    EXPECT_THAT(running.status, refused_with(grpc::DATA_LOSS, "damaged"));
  }

  Client client = start();
  client.lookup(lookup_of(0));
  EXPECT_THAT(client.status, refused_with(grpc::DATA_LOSS, "damaged"));
}

}  // namespace
}  // namespace hone::samples
