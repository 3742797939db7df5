// `database_speed HONE RECORDS...`: times the `db` commands on that many records of real size.
// The sizes take turns for three rounds, so that a slow spell of the machine meets them all.
#include <fmt/core.h>

#include <deque>
#include <map>

#include "bench/service/timing.h"
#include "tests/db/samples.h"
#include "tests/server/child.h"

namespace hone::bench {
namespace {

constexpr int kRounds = 3;

class Trial {
 public:
  Trial(std::string program, int records) : program_(std::move(program)), records_(records) {
    db::Store store(first_ / "first.db", db::Access::create);
    samples::fill(store, records);
  }

  void run_round() {
    const samples::Folder folder;
    time("export", first_ / "first.db", {"--out", folder / "first.jsonl"});
    time("import", folder / "imported.db", {folder / "first.jsonl"});
    time("merge", folder / "merged.db", {folder / "imported.db"});
    time("check", folder / "merged.db", {});
    time("export", folder / "merged.db", {"--out", folder / "second.jsonl"});
    expect(
        samples::Child({"cmp", folder / "first.jsonl", folder / "second.jsonl"}).wait().code == 0,
        "the exports differ");
  }

  void print(const Trial& smallest) const {
    fmt::print("{} records; every second export had the bytes of the first\n", records_);
    for (const auto& [name, runs] : commands_) {
      const double median = quantile(runs.seconds, 0.5);
      fmt::print("  {:7} median {:6.2f} s ({:.2f} to {:.2f})  {:5.1f}x  peak memory {:3} MB\n",
                 name, median, quantile(runs.seconds, 0), quantile(runs.seconds, 1),
                 median / quantile(smallest.commands_.at(name).seconds, 0.5),
                 runs.peak_bytes / 1'000'000);
    }
  }

 private:
  struct Runs {
    std::vector<double> seconds;
    int64_t peak_bytes = 0;
  };

  void time(const char* name, const std::string& database, std::vector<std::string> words) {
    words.insert(words.begin(), {program_, "db", name, "--db", database});
    samples::Child::End end;
    Runs& runs = commands_[name];
    runs.seconds.push_back(seconds_of([&] { end = samples::Child(words, first_ / "log").wait(); }));
    expect(end.code == 0, samples::read_file(first_ / "log").c_str());
    runs.peak_bytes = std::max<int64_t>(runs.peak_bytes, end.peak_bytes);
  }

  std::string program_;
  int records_;
  samples::Folder first_;
  std::map<std::string, Runs> commands_;
};

}  // namespace
}  // namespace hone::bench

int main(int argc, char** argv) {
  if (argc < 3) {
    fmt::print(stderr, "usage: database_speed HONE RECORDS...\n");
    return 2;
  }
  std::deque<hone::bench::Trial> trials;
  for (int i = 2; i < argc; ++i) trials.emplace_back(argv[1], std::stoi(argv[i]));
  for (int round = 0; round < hone::bench::kRounds; ++round) {
    for (auto& trial : trials) trial.run_round();
  }
  for (const auto& trial : trials) trial.print(trials.front());
}
