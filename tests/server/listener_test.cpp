#include <google/protobuf/empty.pb.h>
#include <grpcpp/channel.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <array>
#include <thread>

#include "proto/rpc/channel.h"
#include "server/listener.h"
#include "tests/server/child.h"
#include "tests/server/fixture.h"

namespace hone::samples {
namespace {

struct Listening : ServerTest {
  void expect_no_start(const std::string& text) {
    EXPECT_THAT([&] { server::Server{options}; },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(text)));
  }

  // Self-signed, so that each certificate is its own authority.
  rpc::Credentials make_identity(const std::string& name) {
    rpc::Credentials files{.certificate = folder / (name + ".pem"),
                           .key = folder / (name + ".key")};
    Child openssl({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                   "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name, "-addext",
                   "subjectAltName=IP:127.0.0.1", "-out", files.certificate, "-keyout", files.key},
                  folder / "openssl.log");
    EXPECT_EQ(openssl.wait().code, 0);
    return files;
  }

  void use_tls() {
    const rpc::Credentials own = make_identity("server");
    options.listen = "127.0.0.1:0";
    options.security = {own.certificate, own.key};
  }

  grpc::StatusCode lookup_with(rpc::Credentials files) {
    files.ca = options.security.certificate;
    Client client(rpc::connect(server->address(), files));
    client.lookup(lookup_of(0));
    return client.status.error_code();
  }
};

TEST_F(Listening, ASocketIsPrivateAndHasOneDaemon) {
  const std::string socket = folder / "run/hone.sock";
  options.listen = "unix:" + socket;
  start();
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(socket).permissions() & ~perms::owner_all, perms::none);
  expect_no_start("another daemon");
  std::filesystem::remove(socket + ".lock");
  expect_no_start("using that socket");
  EXPECT_TRUE(Client(rpc::connect(options.listen)).serving());
}

TEST_F(Listening, NeverDeletesAFileInItsWay) {
  write_file(folder / "notes", "mine");
  options.listen = "unix:" + folder / "notes";
  expect_no_start("not a socket");
  EXPECT_EQ(read_file(folder / "notes"), "mine");
  EXPECT_FALSE(exists(options.database));
}

TEST_F(Listening, LoopbackWorksAsItIsAndHasOneDaemon) {
  options.listen = "127.0.0.1:0";
  start();
  EXPECT_EQ(lookup_with({}), grpc::OK);
  options.listen = server->address();
  expect_no_start("in use");
}

TEST(Address, IsLocalOnlyOnLoopback) {
  for (const char* text : {"unix:a", "localhost:1", "127.9.0.1:1", "[::1]:1"}) {
    EXPECT_TRUE(server::Address(text).local()) << text;
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "127.0.0.1.example:1", "localhost.example:1"}) {
    EXPECT_FALSE(server::Address(text).local()) << text;
  }
  for (const char* text : {"", "unix:", "8080", ":8080", "localhost:65536", "unix-abstract:1"}) {
    EXPECT_THROW(server::Address{text}, std::invalid_argument) << text;
  }
}

TEST_F(Listening, BeyondLoopbackNeedsTlsAndAWayToKnowClients) {
  // Making a Listener checks the options and binds nothing.
  const auto expect_refused = [&](const char* address, const char* text) {
    EXPECT_THAT([&] { const server::Listener listener(address, options.security); },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(text)));
  };
  write_file(folder / "token", "secret");
  expect_refused("0.0.0.0:0", "beyond loopback");
  options.security.token = folder / "token";
  expect_refused("0.0.0.0:0", "beyond loopback");
  expect_refused("127.0.0.1:0", "needs TLS");
  use_tls();
  expect_refused("0.0.0.0:0", "beyond loopback");
  options.security.token = folder / "token";
  EXPECT_EQ(server::Listener("0.0.0.0:0", options.security).address(), "0.0.0.0:0");
  write_file(folder / "token", "\r\n");
  expect_refused("0.0.0.0:0", "token is empty");
}

TEST_F(Listening, ATokenAdmitsOnlyItsBearerAndReachesNoLog) {
  std::ostringstream log;
  spdlog::default_logger()->sinks().push_back(
      std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  use_tls();
  write_file(options.security.token = folder / "token", "\xEF\xBB\xBFopen-sesame\r\n");
  write_file(folder / "right", "open-sesame");
  write_file(folder / "wrong", "open-sesam");
  start();
  EXPECT_EQ(lookup_with({.token = folder / "right"}), grpc::OK);
  EXPECT_EQ(lookup_with({.token = folder / "wrong"}), grpc::UNAUTHENTICATED);
  EXPECT_EQ(lookup_with({}), grpc::UNAUTHENTICATED);
  EXPECT_TRUE(Client(rpc::connect(server->address(), {options.security.certificate})).serving());
  EXPECT_FALSE(Client(rpc::connect(server->address())).serving());
  server.reset();
  spdlog::default_logger()->sinks().pop_back();
  EXPECT_THAT(log.str(),
              testing::AllOf(HasSubstr("serving address="), testing::Not(HasSubstr("sesam"))));
}

TEST_F(Listening, AClientCaAdmitsOnlyItsCertificates) {
  use_tls();
  const rpc::Credentials known = make_identity("known");
  options.security.client_ca = known.certificate;
  start();
  EXPECT_EQ(lookup_with(known), grpc::OK);
  EXPECT_EQ(lookup_with(make_identity("stranger")), grpc::UNAVAILABLE);
  EXPECT_EQ(lookup_with({}), grpc::UNAVAILABLE);

  options.security.key = known.key;
  expect_no_start("do not belong together");
}

TEST_F(Listening, HealthIsKnownByNameAndCanBeWatchedUntilTheStop) {
  using Response = grpc::health::v1::HealthCheckResponse;
  start();
  const auto health = grpc::health::v1::Health::NewStub(rpc::connect(options.listen));
  grpc::health::v1::HealthCheckRequest ours, other;
  ours.set_service("hone.v1.Autotuner");
  other.set_service("hone.v1.Other");
  Response reply;
  std::array<grpc::ClientContext, 4> calls;
  EXPECT_TRUE(health->Check(&calls.at(0), ours, &reply).ok());
  EXPECT_EQ(reply.status(), Response::SERVING);
  EXPECT_EQ(health->Check(&calls.at(1), other, &reply).error_code(), grpc::NOT_FOUND);

  const auto unknown = health->Watch(&calls.at(2), other);
  const auto watch = health->Watch(&calls.at(3), ours);
  ASSERT_TRUE(unknown->Read(&reply));
  EXPECT_EQ(reply.status(), Response::SERVICE_UNKNOWN);
  ASSERT_TRUE(watch->Read(&reply));
  EXPECT_EQ(reply.status(), Response::SERVING);
  const std::jthread stopping([&] { server.reset(); });
  ASSERT_TRUE(watch->Read(&reply));
  EXPECT_EQ(reply.status(), Response::NOT_SERVING);
  EXPECT_FALSE(watch->Read(&reply));
}

TEST_F(Listening, ReflectionListsTheService) {
  start();
  google::protobuf::Empty list_services;
  list_services.GetReflection()->MutableUnknownFields(&list_services)->AddLengthDelimited(7, "*");
  const grpc::internal::RpcMethod method(
      "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
      grpc::internal::RpcMethod::NORMAL_RPC);
  grpc::ClientContext context;
  google::protobuf::Empty reply;
  EXPECT_TRUE(grpc::internal::BlockingUnaryCall(rpc::connect(options.listen).get(), method,
                                                &context, list_services, &reply)
                  .ok());
  EXPECT_THAT(reply.SerializeAsString(), HasSubstr("hone.v1.Autotuner"));
  EXPECT_THAT(reply.SerializeAsString(), HasSubstr("grpc.health.v1.Health"));
}

TEST_F(Listening, MetricsCountLookupsJobsAndCandidates) {
  options.metrics_listen = "127.0.0.1:0";
  backend->finish = [](const auto&, v1::Record& made) {
    made.mutable_candidates(1)->set_outcome(v1::Candidate::CRASHED);
  };
  Client client = start();
  client.tune(tuning(0));
  for (const int index : {0, 0, 1}) client.lookup(lookup_of(index));

  Child curl({"curl", "--silent", "--noproxy", "*", server->metrics_address() + "/metrics"},
             folder / "page");
  ASSERT_EQ(curl.wait().code, 0);
  for (const char* line :
       {R"(hone_lookups_total{result="hit"} 2)", R"(hone_lookups_total{result="miss"} 1)",
        R"(hone_candidates_total{outcome="CRASHED"} 1)", R"(hone_queue_jobs{state="queued"} 0)",
        "hone_tuning_seconds_count 1"}) {
    EXPECT_THAT(read_file(folder / "page"), HasSubstr(line));
  }
  options.listen.clear();
  options.metrics_listen = server->metrics_address();
  expect_no_start("cannot serve metrics");
}

}  // namespace
}  // namespace hone::samples
