// `database_speed HONE RECORDS...`: times the `db` commands on that many records of real size.
#include <fmt/core.h>

#include "bench/service/timing.h"
#include "tests/db/samples.h"
#include "tests/server/child.h"

namespace hone::bench {
namespace {

void time_commands(const std::string& program, int records) {
  const samples::Folder folder;
  {
    db::Store store(folder / "first.db", db::Access::create);
    samples::fill(store, records);
  }
  fmt::print("{} records\n", records);
  const auto time = [&](const char* name, const char* database, std::vector<std::string> words) {
    words.insert(words.begin(), {program, "db", name, "--db", folder / database});
    samples::Child::End end;
    const double seconds = seconds_of([&] { end = samples::Child(words, folder / "log").wait(); });
    expect(end.code == 0, samples::read_file(folder / "log").c_str());
    fmt::print("  {:7} {:6.2f} s  CPU {:6.2f} s  peak memory {:3} MB\n", name, seconds,
               end.cpu_seconds, end.peak_bytes / 1'000'000);
  };
  time("export", "first.db", {"--out", folder / "first.jsonl"});
  time("import", "imported.db", {folder / "first.jsonl"});
  time("merge", "merged.db", {folder / "imported.db"});
  time("check", "merged.db", {});
  time("export", "merged.db", {"--out", folder / "second.jsonl"});
  expect(samples::Child({"cmp", folder / "first.jsonl", folder / "second.jsonl"}).wait().code == 0,
         "the exports differ");
  fmt::print("  the two exports are the same {} MB\n",
             std::filesystem::file_size(folder / "first.jsonl") / 1'000'000);
}

}  // namespace
}  // namespace hone::bench

int main(int argc, char** argv) {
  if (argc < 3) {
    fmt::print(stderr, "usage: database_speed HONE RECORDS...\n");
    return 2;
  }
  for (int i = 2; i < argc; ++i) hone::bench::time_commands(argv[1], std::stoi(argv[i]));
}
