// `lookup_speed HONE RECORDS...`: fills a database with that many records of real size, serves it
// on a unix socket, and times lookups of random records between health checks on the same channel.
#include <fmt/core.h>

#include <csignal>
#include <random>

#include "bench/service/timing.h"
#include "tests/db/samples.h"
#include "tests/server/child.h"
#include "tests/server/client.h"

namespace hone::bench {
namespace {

// How warm a call finds the caches and threads depends on the calls before it, so the three kinds
// are timed both one by one in turn and in long runs.
void time_single_lookups(samples::Client& client, int records, int run) {
  std::mt19937 random(run);
  const auto time_lookup = [&](bool with_code) {
    v1::LookupRequest request = samples::lookup_of(static_cast<int>(random() % records));
    request.mutable_include()->set_code_object(with_code);
    return seconds_of([&] {
      const v1::Result result = client.lookup(request);
      expect(result.has_record() && result.record().plan().code_object().empty() != with_code,
             "a lookup missed");
    });
  };
  std::vector<double> health, bare, with_code;
  const auto time_check = [&] {
    return seconds_of([&] { expect(client.serving(), "a health check failed"); });
  };
  while (health.size() < 10'000) {
    std::generate_n(std::back_inserter(health), run, time_check);
    std::generate_n(std::back_inserter(bare), run, [&] { return time_lookup(false); });
    std::generate_n(std::back_inserter(with_code), run, [&] { return time_lookup(true); });
  }
  fmt::print("  in runs of {}\n", run);
  const double unit = quantile(health, 0.5);
  for (const auto& [name, times] :
       {std::pair{"health check", &health}, {"Lookup", &bare}, {"Lookup with code", &with_code}}) {
    fmt::print("    {:18} median {:6.1f} us  {:.2f}x  p99 {:6.1f} us\n", name,
               quantile(*times, 0.5) * 1e6, quantile(*times, 0.5) / unit,
               quantile(*times, 0.99) * 1e6);
  }
}

void time_batches(samples::Client& client, int records) {
  std::mt19937 random(2);
  std::vector<double> times(100);
  for (double& time : times) {
    v1::BatchLookupRequest request;
    for (int i = 0; i < 1000; ++i) {
      *request.add_problems() = samples::problem(static_cast<int>(random() % records));
    }
    v1::BatchLookupResponse reply;
    time = seconds_of([&] { reply = client.lookup(request); });
    expect(reply.results_size() == 1000, "a batch failed");
    for (const v1::Result& result : reply.results()) expect(result.has_record(), "a lookup missed");
  }
  fmt::print("  BatchLookup of 1000  median {:6.2f} ms\n", quantile(times, 0.5) * 1e3);
}

void time_daemon(const std::string& program, int records) {
  const samples::Folder folder;
  {
    db::Store store(folder / "hone.db", db::Access::create);
    samples::fill(store, records);
  }
  fmt::print("{} records, {} MB on disk\n", records,
             std::filesystem::file_size(folder / "hone.db") / 1'000'000);

  const std::string address = "unix:" + folder / "hone.sock";
  samples::Child daemon(
      {program, "serve", "--read-only", "--db", folder / "hone.db", "--listen", address},
      folder / "log");
  fmt::print("  start                {:.0f} ms\n",
             1e3 * seconds_of([&] { samples::await_daemon(address); }));
  samples::Client client = samples::await_daemon(address);
  for (const int run : {1, 200}) time_single_lookups(client, records, run);
  time_batches(client, records);
  fmt::print("  peak memory          {} MB\n", daemon.stop(SIGTERM).peak_bytes / 1'000'000);
}

}  // namespace
}  // namespace hone::bench

int main(int argc, char** argv) {
  if (argc < 3) {
    fmt::print(stderr, "usage: lookup_speed HONE RECORDS...\n");
    return 2;
  }
  for (int i = 2; i < argc; ++i) hone::bench::time_daemon(argv[1], std::stoi(argv[i]));
}
