// `lookup_under_load ADDRESS FILE`: against a running daemon, the latency of a cached lookup while
// it is idle, while it searches FILE's problems exhaustively, and idle again. It takes 12 s.
#include <fmt/core.h>

#include <future>
#include <thread>

#include "bench/service/timing.h"
#include "formats/read.h"
#include "tests/server/client.h"

namespace hone::bench {
namespace {

using namespace std::chrono_literals;

// Returns the p99. Calls come at a compiler's pace, so that the server's threads sleep in between.
double sample_lookups(samples::Client& client, const v1::LookupRequest& request, const char* phase,
                      std::chrono::seconds length) {
  std::vector<double> times;
  for (const auto end = std::chrono::steady_clock::now() + length;
       std::chrono::steady_clock::now() < end;) {
    times.push_back(
        seconds_of([&] { expect(client.lookup(request).has_record(), "a lookup missed"); }));
    std::this_thread::sleep_for(500us);
  }
  fmt::print("{:8} {:6} lookups  median {:7.1f} us  p99 {:7.1f} us  worst {:7.1f} us\n", phase,
             times.size(), quantile(times, 0.5) * 1e6, quantile(times, 0.99) * 1e6,
             quantile(times, 1) * 1e6);
  return quantile(times, 0.99);
}

void compare_phases(const std::string& address, const std::string& file) {
  formats::ProblemSet problems;
  formats::read_file(file, problems);
  expect(problems.rejections().empty(), "FILE cannot be read");
  samples::Client client = samples::await_daemon(address);
  v1::LookupRequest lookup;
  v1::TuneRequest load;
  *lookup.mutable_problem() = *load.add_problems() = problems.entries().at(0).problem;
  client.tune(load);

  const double before = sample_lookups(client, lookup, "idle", 3s);
  load.clear_problems();
  for (const formats::Entry& entry : problems.entries()) *load.add_problems() = entry.problem;
  load.set_effort(v1::EXHAUSTIVE);
  load.set_force(true);
  samples::Client tuner = samples::await_daemon(address);
  samples::TuneStream stream = tuner.start(load);
  auto results = std::async(std::launch::async, [&] { return stream.rest(); });
  const double busy = sample_lookups(client, lookup, "tuning", 5s);
  const bool ended = results.wait_for(0s) == std::future_status::ready;
  stream.cancel();
  results.wait();
  expect(!ended, "the tuning ended too soon: give it more problems");

  std::this_thread::sleep_for(1s);
  const double after = sample_lookups(client, lookup, "idle", 3s);
  fmt::print("p99 while tuning is {:.2f}x idle\n", busy / ((before + after) / 2));
}

}  // namespace
}  // namespace hone::bench

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr, "usage: lookup_under_load ADDRESS FILE\n");
    return 2;
  }
  hone::bench::compare_phases(argv[1], argv[2]);
}
