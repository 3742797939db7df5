// What the fault tests kill: `test_daemon DATABASE ADDRESS quick|workers|client`.
#include "proto/rpc/channel.h"
#include "server/server.h"
#include "tests/server/client.h"
#include "tests/server/quick_backend.h"
#include "tests/tuner/toy.h"

int main(int argc, char** argv) {
  using namespace hone;
  tuner::serve_if_worker(argc, argv);
  if (argc != 4) return 2;
  const std::string_view role = argv[3];
  if (role == "client") {
    samples::await_daemon(argv[2]).tune(samples::tuning(0, rpc::kMaxProblemsPerCall));
    return 0;
  }
  server::Options options{.database = argv[1], .listen = argv[2]};
  if (role == "quick") {
    const auto quick = std::make_shared<samples::QuickBackend>();
    quick->at_once = 4;
    options.backend = quick;
  } else {
    tuner::Options real = test::toy_options("cpu", {test::toy("sound", 1), test::toy("sound", 2),
                                                    test::toy("sound", 3), test::toy("sound", 4)});
    real.compilers = 2;
    real.compile_timeout = std::chrono::seconds(8);
    real.run_timeout = std::chrono::seconds(8);
    options.backend = server::open_tuner(real);
  }
  server::serve(options);
}
