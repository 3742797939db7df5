#include "tests/cli/program.h"

namespace hone::cli {
namespace {

using Daemon = Program;

TEST_F(Daemon, TunesForAClientAndThenServesReadOnly) {
  start_daemon("--device cpu", "--server default");
  EXPECT_THAT(hone("tune g.jsonl --server default --candidates 1 --json").column("status"),
              ElementsAre("TUNED"));
  EXPECT_THAT(hone("devices --server default").out, HasSubstr("1 record"));
  EXPECT_THAT(hone("bench g.jsonl --server default --device cpu --json").column("verdict"),
              ElementsAre("PASS"));
  EXPECT_EQ(hone("serve --device cpu --db other.db").code, 2);
  EXPECT_EQ(stop_daemon(), 0);

  start_daemon("--read-only --listen unix:second.sock", "--server unix:second.sock");
  EXPECT_THAT(hone("lookup g.jsonl h.jsonl --server unix:second.sock --json").column("status"),
              ElementsAre("CACHED", "MISS"));
}

TEST_F(Daemon, AdmitsOnlyTheRightTokenOverTls) {
  ASSERT_EQ(shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
                  "-subj /CN=localhost "
                  "-addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem")
                .code,
            0);
  write("token", "0123456789abcdef0123456789abcdef\n");
  write("wrong", "fedcba9876543210fedcba9876543210\n");
  const std::string client = "--server unix:tls.sock --tls-ca cert.pem --token-file ";
  start_daemon(
      "--device cpu --listen unix:tls.sock --tls-cert cert.pem --tls-key key.pem --token-file "
      "token",
      client + "token");
  EXPECT_EQ(hone("lookup g.jsonl " + client + "token").code, 1);
  EXPECT_EQ(hone("lookup g.jsonl " + client + "wrong").code, 3);
  EXPECT_THAT(read("daemon.log"), Not(HasSubstr("0123456789abcdef")));
}

}  // namespace
}  // namespace hone::cli
