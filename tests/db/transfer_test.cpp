#include <absl/strings/str_replace.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "db/tables.h"
#include "tests/db/checks.h"

namespace hone::samples {
namespace {

using testing::HasSubstr;

struct Transfer : testing::Test {
  Transfer() { fill(source, 5); }

  db::Tally import(const std::string& text) {
    std::istringstream in(text);
    db::Writer writer = copy.write();
    const db::Tally tally = db::import_lines(in, "in.jsonl", writer, judge);
    writer.commit();
    return tally;
  }

  void expect_nothing_imported(const std::string& text, const std::string& message) {
    EXPECT_THAT([&] { import(text); },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
    EXPECT_TRUE(copy.read().devices().empty());
  }

  // With their line ends.
  std::vector<std::string> lines() {
    std::istringstream in(exported(source));
    std::vector<std::string> result;
    for (std::string line; std::getline(in, line);) result.push_back(line + '\n');
    return result;
  }

  Folder folder;
  db::Store source{folder / "source.db", db::Access::create};
  db::Store copy{folder / "copy.db", db::Access::create};
};

TEST_F(Transfer, ExportImportExportGivesTheSameBytes) {
  fill(source, 70);
  v1::Record odd = record(1, mi300x());
  odd.set_pinned(true);
  odd.mutable_candidates(3)->set_detail("a \"quote\",\n<b>é</b> ,\"export\":{},\"crc32\":\"");
  odd.mutable_plan()->Clear();
  put(source, odd);

  const std::string text = exported(source);
  EXPECT_EQ(import(text).added, 71);
  EXPECT_TRUE(exported(copy) == text);
  EXPECT_TRUE(holds(copy, odd));
  EXPECT_TRUE(holds(copy, record(69)));
  EXPECT_EQ(import(text).kept, 71);
}

TEST_F(Transfer, EveryLineIsJson) {
  for (const std::string& line : lines()) {
    const auto json = nlohmann::json::parse(line);
    EXPECT_EQ(json.at("candidates").size(), 30);
    EXPECT_EQ(json.at("export").at("lines"), 5);
  }
}

TEST_F(Transfer, ImportsFilesAsEditorsSaveThemAndAsCatJoinsThem) {
  const std::string text = exported(source);
  const db::Tally tally = import("\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n\r\n"}}) +
                                 text.substr(0, text.size() - 1));
  EXPECT_EQ(tally.added, 5);
  EXPECT_EQ(tally.kept, 5);
}

TEST_F(Transfer, SaysWhereLinesAreMissingOrMoved) {
  const auto l = lines();
  expect_nothing_imported(l[0] + l[1] + l[2], "in.jsonl:3: the file is cut short");
  expect_nothing_imported(l[0] + l[1] + l[3] + l[4], "in.jsonl:3: record 3 of 5 should be here");
  expect_nothing_imported(l[1] + l[0] + l[2] + l[3] + l[4], "in.jsonl:1: record 1 of 5");
  expect_nothing_imported("", "holds no records");
  expect_nothing_imported("{\"dtype\":\"F16\"}\n", "in.jsonl:1: the line is cut short, or is not");
  expect_nothing_imported(exported(source, false), "in.jsonl:1: the record has no code object");
}

TEST_F(Transfer, AnyCutOrChangedByteImportsNothingAndNamesItsLine) {
  const std::string text = exported(source);
  std::mt19937 random(3);
  for (int round = 0; round < 40; ++round) {
    const auto at = static_cast<ptrdiff_t>(random() % (text.size() - 1));
    const auto line = 1 + std::count(text.begin(), text.begin() + at, '\n');
    std::string altered = text;
    altered[at] ^= 1;
    expect_nothing_imported(altered, "in.jsonl:" + std::to_string(line) + ":");
    expect_nothing_imported(text.substr(0, at), "cut short");
  }
}

v1::Record random_rival(std::mt19937& random) {
  const int index = static_cast<int>(random() % 3);
  const v1::Device device = random() % 2 == 0 ? h100() : mi300x();
  v1::Record rival = record(index, device, static_cast<int>(random() % 99));
  rival.set_pinned(random() % 6 == 0);
  rival.set_cut_short(random() % 4 == 0);
  rival.set_effort(static_cast<v1::Effort>(1 + random() % 3));
  rival.mutable_winner()->mutable_timing()->set_time_us(static_cast<double>(random() % 2));
  rival.mutable_provenance()->set_kernels_digest(
      std::array{"a", "stale", "withdrawn"}[random() % 3]);
  return rival;
}

TEST(Merge, IsOrderIndependentAndIdempotentAndKeepsPins) {
  for (int seed = 0; seed < 8; ++seed) {
    const Folder folder;
    std::mt19937 random(seed);
    std::vector<std::string> shards{folder / "a", folder / "b", folder / "c"};
    std::vector<v1::Record> pinned;
    for (const std::string& shard : shards) {
      db::Store store(shard, db::Access::create);
      for (int i = 0; i < 8; ++i) {
        const v1::Record rival = random_rival(random);
        put(store, rival);
        if (rival.pinned()) pinned.push_back(rival);
      }
    }
    const auto merged = [&](db::Store& into) {
      for (const std::string& shard : shards) {
        db::Store from(shard, db::Access::read);
        db::Reader reader = from.read();
        db::Writer writer = into.write();
        db::merge(reader, writer, judge);
        writer.commit();
      }
      return exported(into);
    };
    db::Store first(folder / "first", db::Access::create);
    db::Store second(folder / "second", db::Access::create);
    const std::string expected = merged(first);
    std::reverse(shards.begin(), shards.end());
    EXPECT_TRUE(merged(second) == expected) << seed;
    EXPECT_TRUE(merged(first) == expected) << seed;
    for (const v1::Record& each : pinned) EXPECT_TRUE(stored(first, each).pinned()) << seed;
    EXPECT_THAT(first.read().check(), testing::IsEmpty());
  }
}

TEST_F(Transfer, CsvKeepsTextAsText) {
  v1::Device device = h100();
  device.set_product("=SUM(1,\"2\")");
  put(copy, record(0, device));
  std::ostringstream csv;
  db::Reader reader = copy.read();
  db::export_csv(reader, csv);
  EXPECT_THAT(csv.str(),
              HasSubstr(R"csv(,"'=SUM(1,""2"")","sm_90",132,COLD_WEIGHTS,"depthwise",)csv"));
}

TEST(T4, ListsEveryCandidateInMilliseconds) {
  v1::Record tuned = record(0);
  tuned.mutable_candidates(0)->mutable_timing()->set_time_us(12);
  tuned.mutable_candidates(1)->set_outcome(v1::Candidate::WRONG_ANSWER);
  std::ostringstream text;
  db::export_t4(tuned, text);
  const auto results = nlohmann::json::parse(text.str()).at("results");
  ASSERT_EQ(results.size(), 30);
  EXPECT_EQ(results[0].at("measurements").at(0).at("value"), 0.012);
  EXPECT_EQ(results[0].at("configuration").at("threads"), 128);
  EXPECT_EQ(results[0].at("invalidity"), "correct");
  EXPECT_EQ(results[1].at("invalidity"), "correctness");
  EXPECT_EQ(results[1].at("correctness"), 0);
}

}  // namespace
}  // namespace hone::samples
