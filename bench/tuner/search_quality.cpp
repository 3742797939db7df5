// How near the standard search comes to the exhaustive one, to a second standard search, and how
// near the untimed best guess comes. The four winners of a problem are timed again, interleaved.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <future>
#include <random>

#include "bench/tuner/workload.h"
#include "proto/json.h"
#include "proto/problem.h"
#include "tuner/selection.h"
#include "tuner/tuner.h"

namespace hone::bench {
namespace {

using Seconds = std::chrono::duration<double>;

struct Settings {
  std::vector<std::string> files;
  std::string device = "gpu", dump;
  size_t sample = 30;
  unsigned seed = 1;
  double seconds = 3600;
  std::optional<double> exhaustive_seconds;
};

struct Row {
  double alone_seconds, first_us, second_us, exhaustive_us, guess_us;
  bool cut_short;
};

Row measure(tuner::Tuner& tuner, const v1::Problem& problem, const Settings& settings,
            std::ostream& dump) {
  const auto tune = [&](v1::Effort effort) {
    tuner::Request request{.problem = problem, .device = tuner.devices().front(), .effort = effort};
    if (effort == v1::EXHAUSTIVE && settings.exhaustive_seconds) {
      request.budget = Seconds(*settings.exhaustive_seconds);
    }
    return tuner.tune(request);
  };
  // The first has the machine to itself.
  std::vector<v1::Record> records{tune(v1::STANDARD)};
  std::array others{std::async(std::launch::async, tune, v1::STANDARD),
                    std::async(std::launch::async, tune, v1::EXHAUSTIVE),
                    std::async(std::launch::async, tune, v1::BEST_GUESS)};
  for (auto& other : others) records.push_back(other.get());

  std::vector<double> scores;
  for (const v1::Candidate& result : tuner.remeasure(records)) {
    if (!result.has_timing()) throw std::runtime_error(result.config() + ": " + result.detail());
    scores.push_back(tuner::score_us(result.timing()));
  }
  v1::Record& exhaustive = records[2];
  const Row row{records[0].provenance().tuning_seconds(),
                scores[0],
                scores[1],
                scores[2],
                scores[3],
                exhaustive.cut_short()};
  fmt::print("{:7.2f} {:9.2f} {:9.2f} {:9.2f} {:9.2f} {:5}{}  {}\n", row.alone_seconds,
             row.first_us, row.second_us, row.exhaustive_us, row.guess_us,
             exhaustive.candidates_size(), row.cut_short ? '*' : ' ', describe(problem));
  std::fflush(stdout);
  exhaustive.clear_plan();
  dump << to_json(exhaustive) << std::endl;
  return row;
}

void print_summary(std::vector<Row> rows) {
  const auto print_excess = [&](const char* name, const auto& ratio) {
    double sum = 0;
    double worst = 0;
    for (const Row& row : rows) {
      sum += std::log(ratio(row));
      worst = std::max(worst, ratio(row));
    }
    fmt::print("{:32} {:+6.1f}% (worst {:+.1f}%)\n", name,
               100 * std::expm1(sum / static_cast<double>(rows.size())), 100 * (worst - 1));
  };
  fmt::print("\n{} problems; {} exhaustive searches (*) were cut short\n", rows.size(),
             std::count_if(rows.begin(), rows.end(), [](const Row& r) { return r.cut_short; }));
  print_excess("standard over exhaustive",
               [](const Row& r) { return r.first_us / r.exhaustive_us; });
  print_excess("slower standard over the faster", [](const Row& r) {
    return std::max(r.first_us / r.second_us, r.second_us / r.first_us);
  });
  print_excess("best guess over exhaustive",
               [](const Row& r) { return r.guess_us / r.exhaustive_us; });
  std::sort(rows.begin(), rows.end(),
            [](const Row& a, const Row& b) { return a.alone_seconds < b.alone_seconds; });
  fmt::print("{:32} {:6.2f} s\n", "median standard search, alone",
             rows[rows.size() / 2].alone_seconds);
}

int run(const Settings& settings) {
  const auto began = std::chrono::steady_clock::now();
  std::vector<formats::Entry> entries = read_workloads(settings.files);
  // Shuffled, so that a run that reaches its time cap is still a fair sample.
  std::shuffle(entries.begin(), entries.end(), std::mt19937(settings.seed));
  entries.resize(std::min(settings.sample, entries.size()));
  std::ofstream dump;
  if (!settings.dump.empty()) {
    dump.exceptions(std::ios::failbit | std::ios::badbit);
    dump.open(settings.dump);
  }

  tuner::Tuner tuner({.device = settings.device});
  fmt::print("{}; times in us, each the geometric mean of dependent launch on and off\n",
             tuner.devices().front().product());
  fmt::print("alone s  standard    second   exhaust     guess tried   problem\n");
  std::vector<Row> rows;
  int failures = 0;
  for (const formats::Entry& entry : entries) {
    if (std::chrono::steady_clock::now() - began > Seconds(settings.seconds)) break;
    try {
      rows.push_back(measure(tuner, entry.problem, settings, dump));
    } catch (const std::runtime_error& error) {
      fmt::print(stderr, "{}: {}\n", describe(entry.problem), error.what());
      ++failures;
    }
  }
  if (!rows.empty()) print_summary(rows);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace hone::bench

int main(int argc, char** argv) try {
  hone::tuner::serve_if_worker(argc, argv);
  hone::bench::Settings settings;
  CLI::App app("Compares the standard search with the exhaustive one and with the best guess.");
  app.option_defaults()->always_capture_default();
  app.add_option("FILE", settings.files, "Workloads")->required();
  app.add_option("--device", settings.device, "As for hone tune");
  app.add_option("--sample", settings.sample, "Problems drawn at random");
  app.add_option("--seed", settings.seed, "Of the sample");
  app.add_option("--seconds", settings.seconds, "No problem is begun after this");
  app.add_option("--exhaustive-seconds", settings.exhaustive_seconds, "Budget of each");
  app.add_option("--dump", settings.dump, "Writes every exhaustive candidate, as JSON Lines");
  CLI11_PARSE(app, argc, argv);
  return hone::bench::run(settings);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
