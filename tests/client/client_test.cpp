#include "client/client.h"

#include <google/protobuf/util/message_differencer.h>

#include "server/server.h"
#include "tests/db/samples.h"
#include "tests/gpu/fixture.h"

namespace hone::client {
namespace {

v1::Problem product(int n) {
  v1::Problem problem;
  problem.set_dtype(v1::F32);
  problem.mutable_gemm()->set_m(2);
  problem.mutable_gemm()->set_n(n);
  problem.mutable_gemm()->set_k(32);
  return problem;
}

class Daemon : public testing::Test {
 protected:
  samples::Folder folder;
  v1::Device kind = gpu::emulated_device().kind;
  std::optional<server::Server> server{server::Options{
      .database = folder / "hone.db", .device = "cpu", .listen = "unix:" + folder / "s"}};
  std::unique_ptr<Client> client = connect(server->address());
};

TEST_F(Daemon, ItsDatabaseServesTheSameRecordWithoutIt) {
  EXPECT_EQ(client->lookup(product(4), kind).status(), v1::Result::MISS);
  const v1::Result tuned = client->tune(product(4), kind);
  ASSERT_EQ(tuned.status(), v1::Result::TUNED) << tuned.failure().message();
  server.reset();
  EXPECT_THAT([&] { client->list_devices(); }, gpu::throws<Error>("no `hone serve` answers"));

  const auto database = open_database(folder / "hone.db");
  const v1::Result found = database->lookup(product(4), kind);
  EXPECT_EQ(found.status(), v1::Result::CACHED);
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(found.record(), tuned.record()));
  EXPECT_EQ(database->lookup(product(4), gpu::emulated_device("gfx942").kind).status(),
            v1::Result::MISS);
  EXPECT_EQ(database->lookup(product(-1), kind).failure().field(), "gemm.n");
  EXPECT_THAT([&] { database->tune(product(8), kind); }, gpu::throws<Error>("cannot tune"));
}

TEST_F(Daemon, RequestsMayBeLargerThanOneCall) {
  std::vector<v1::Problem> problems(rpc::kMaxProblemsPerCall + 2, product(-1));
  problems.back().set_label("last");
  const std::vector<v1::Result> results = client->tune(problems, kind);
  EXPECT_EQ(results.back().label(), "last");
  EXPECT_THAT(results, testing::Each(testing::Property(&v1::Result::status, v1::Result::FAILED)));

  v1::BatchLookupRequest request;
  request.mutable_problems()->Add(problems.begin(), problems.end());
  const v1::BatchLookupResponse response = client->batch_lookup(request);
  ASSERT_EQ(response.results_size(), problems.size());
  EXPECT_EQ(response.results().rbegin()->index(), problems.size() - 1);
  EXPECT_EQ(response.results().rbegin()->label(), "last");
}

TEST_F(Daemon, ATuningCanBeDropped) {
  v1::TuneRequest request;
  *request.add_problems() = product(64);
  request.set_effort(v1::EXHAUSTIVE);
  EXPECT_TRUE(client->start_tuning(request)->next().has_value());
  EXPECT_EQ(client->list_devices().kinds(0).records(), 0);
}

}  // namespace
}  // namespace hone::client
