// A daemon in a process of its own, and what can befall it. HONE_FAULT_ROUNDS lengthens the run.
#include <csignal>
#include <cstdlib>
#include <future>
#include <map>
#include <random>
#include <thread>

#include "proto/rpc/channel.h"
#include "tests/server/child.h"
#include "tests/server/fixture.h"
#include "tests/tuner/processes.h"

namespace hone::samples {
namespace {

int fault_rounds() {
  const char* text = std::getenv("HONE_FAULT_ROUNDS");
  return text == nullptr ? 20 : std::stoi(text);
}

void pause_up_to(int milliseconds, std::mt19937& random) {
  std::this_thread::sleep_for(std::chrono::microseconds(random() % (1000 * milliseconds)));
}

struct Fault : testing::Test {
  void launch(const char* backend) {
    daemon.emplace(std::vector<std::string>{TEST_DAEMON, database, address, backend}, log);
  }

  Client start(const char* backend) {
    launch(backend);
    return await_daemon(address);
  }

  // A sanitizer's report in the daemon shows as its exit code.
  void expect_clean_stop() {
    const auto workers = daemon->children();
    EXPECT_EQ(daemon->stop(SIGTERM).code, 0) << read_file(log);
    EXPECT_THAT(workers, testing::Each(testing::ResultOf(test::is_running, false)));
    EXPECT_THAT(db::Store(database, db::Access::read).read().check(), testing::IsEmpty());
  }

  Folder folder;
  std::string database = folder / "hone.db";
  std::string address = "unix:" + folder / "hone.sock";
  std::string log = folder / "log";
  std::optional<Child> daemon;
};

TEST_F(Fault, Kill9AtAnyMomentLosesNoAcknowledgedResult) {
  std::mt19937 random(1);
  std::map<int, std::string> acknowledged;
  for (int round = 0; round < fault_rounds(); ++round) {
    // Every fourth dies while it starts: creating the database, or recovering from the last kill.
    if (round % 4 == 0) {
      launch("quick");
      pause_up_to(40, random);
      ASSERT_EQ(daemon->stop(SIGKILL).code, 128 + SIGKILL) << read_file(log);
      continue;
    }
    Client client = start("quick");
    // Past all that was acknowledged, or a lost record could be tuned again unnoticed.
    const int first = acknowledged.empty() ? 0 : acknowledged.rbegin()->first + 1;
    TuneStream stream = client.start(tuning(first, 200));
    // However slow the machine, most kills then fall among the commits.
    const auto head = round % 4 == 1 ? std::nullopt : stream.next();
    auto results = std::async(std::launch::async, [&] {
      auto all = stream.rest();
      if (head) all.push_back(*head);
      return all;
    });
    pause_up_to(80, random);
    ASSERT_EQ(daemon->stop(SIGKILL).code, 128 + SIGKILL) << read_file(log);
    for (const Result& result : results.get()) {
      ASSERT_NE(result.status(), Result::FAILED) << result.failure().message();
      acknowledged[first + result.index()] = result.record().plan().code_digest();
    }
  }

  Client client = start("quick");
  for (const auto& [index, code_digest] : acknowledged) {
    ASSERT_EQ(client.lookup(lookup_of(index)).record().plan().code_digest(), code_digest);
  }
  EXPECT_FALSE(acknowledged.empty());
  RecordProperty("acknowledged", static_cast<int>(acknowledged.size()));
  expect_clean_stop();
}

// Overlapping tunings, lookups and guesses, and streams that are dropped half read.
void act_as_client(const std::string& address, int seed) {
  std::mt19937 random(seed);
  Client client(rpc::connect(address));
  for (int round = 0; round < fault_rounds() / 4; ++round) {
    const int first = 40 * round + static_cast<int>(random() % 40);
    client.start(tuning(first + 20, 20)).next();
    EXPECT_TRUE(client.lookup(lookup_of(first + 9, v1::GUESS)).has_record());
    const auto results = client.tune(tuning(first, 6));
    ASSERT_EQ(results.size(), 6);
    for (const Result& result : results) {
      EXPECT_THAT(result.status(), testing::AnyOf(Result::TUNED, Result::CACHED));
      EXPECT_EQ(result.record().problem().SerializeAsString(),
                problem(first + result.index()).SerializeAsString());
      EXPECT_EQ(client.lookup(lookup_of(first + result.index())).status(), Result::CACHED);
    }
  }
}

TEST_F(Fault, ThirtyTwoClientsAtOnce) {
  start("quick");
  std::vector<std::future<void>> clients(32);
  for (int i = 0; i < 32; ++i)
    clients[i] = std::async(std::launch::async, act_as_client, address, i);
  for (auto& client : clients) client.get();
  expect_clean_stop();
}

TEST_F(Fault, AClientKilledMidStreamTakesItsJobsWithIt) {
  Client client = start("quick");
  Child doomed({TEST_DAEMON, "-", address, "client"});
  ASSERT_TRUE(eventually([&] { return client.lookup(lookup_of(0)).has_record(); }));
  doomed.stop(SIGKILL);

  // First come, first served: had the dead client's jobs stayed, its last would precede these.
  EXPECT_THAT(client.tune(tuning(20'000, 9)), testing::Each(has_status(Result::TUNED)));
  EXPECT_EQ(client.lookup(lookup_of(rpc::kMaxProblemsPerCall - 1)).status(), Result::MISS);
  expect_clean_stop();
}

TEST_F(Fault, AClientThatStopsReadingDelaysNeitherOthersNorShutdown) {
  Client client = start("quick");
  v1::TuneRequest large = tuning(0, 150);
  large.mutable_include()->set_source(true);
  Client idle(rpc::connect(address));
  const TuneStream unread = idle.start(large);
  EXPECT_TRUE(eventually([&] { return client.lookup(lookup_of(149)).has_record(); }));
  expect_clean_stop();
}

TEST_F(Fault, KilledAndStoppedWorkersCostAtMostTheirCandidates) {
  std::mt19937 random(2);
  Client client = start("workers");
  for (int round = 0; round < 1 + fault_rounds() / 10; ++round) {
    TuneStream stream = client.start(tuning(2 * round));
    std::vector<pid_t> workers;
    pause_up_to(200, random);
    ASSERT_TRUE(eventually([&] { return !(workers = daemon->children()).empty(); }));
    kill(workers[random() % workers.size()], round % 4 == 1 ? SIGSTOP : SIGKILL);
    const auto results = stream.rest();
    ASSERT_EQ(results.size(), 1);
    EXPECT_EQ(results[0].status(), Result::TUNED) << results[0].failure().message();
  }
  expect_clean_stop();
}

TEST_F(Fault, NoWorkerOutlivesAKilledDaemon) {
  Client client = start("workers");
  TuneStream stream = client.start(tuning(0, 30));
  stream.next();
  const auto workers = daemon->children();
  ASSERT_GE(workers.size(), 2);
  // Even one that cannot notice anything.
  kill(workers[0], SIGSTOP);
  daemon->stop(SIGKILL);
  for (const pid_t worker : workers)
    EXPECT_TRUE(eventually([&] { return !test::is_running(worker); }));
}

}  // namespace
}  // namespace hone::samples
