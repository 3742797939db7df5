#include "tests/cli/program.h"
#include "tests/db/samples.h"

namespace hone::cli {
namespace {

using testing::SizeIs;

// a.db holds problems 0 to 3 for an H100 and problem 0 for an MI300X, all made by other kernels.
class Db : public Program {
 protected:
  Db() {
    db::Store store(folder_ / "a.db", db::Access::create);
    samples::fill(store, 4);
    v1::Record other = samples::record(0, samples::mi300x());
    other.mutable_candidates(7)->set_outcome(v1::Candidate::WRONG_ANSWER);
    other.mutable_candidates(7)->set_detail("element 5 is 1.5, not 2");
    samples::put(store, other);
    write(
        "zero.jsonl",
        R"({"dtype":"F16","gemm":{"m":1,"n":8,"k":64},"epilogue":[{"op":"BIAS"},{"op":"RELU"}]})");
  }

  std::vector<std::string> ids(const std::string& arguments) {
    return hone("db list --json " + arguments).column("id");
  }
};

TEST_F(Db, ListFiltersAndPages) {
  const auto all = ids("--db a.db");
  ASSERT_THAT(all, SizeIs(5));
  EXPECT_THAT(ids("--db a.db --offset 1 --limit 2"), ElementsAre(all[1], all[2]));
  EXPECT_THAT(hone("db list --db a.db --limit 2").err, HasSubstr("--offset 2"));
  EXPECT_THAT(ids("--db a.db --for GFX942"), SizeIs(1));
  EXPECT_THAT(ids("--db a.db --match conv --family depthwise --stale"), SizeIs(2));
  EXPECT_THAT(ids("--db a.db zero.jsonl"), SizeIs(2));
  EXPECT_THAT(ids("--db a.db --id " + all[3]), ElementsAre(all[3]));
  EXPECT_EQ(hone("db list --db a.db g.jsonl").code, 1);
  EXPECT_EQ(hone("db list --db absent.db").code, 2);
}

TEST_F(Db, ShowExplainsEveryCandidate) {
  const Ended shown = hone("db show --db a.db zero.jsonl --for mi300x");
  EXPECT_EQ(shown.code, 0);
  EXPECT_THAT(shown.out, AllOf(HasSubstr("WRONG_ANSWER"), HasSubstr("element 5 is 1.5, not 2"),
                               HasSubstr("rows=29"), HasSubstr("constexpr int c0")));
  EXPECT_THAT(hone("db show --db a.db g.jsonl").err, HasSubstr("no record for g"));
}

TEST_F(Db, ExportsImportAsTheSameBytes) {
  const std::string first = hone("db export --db a.db").out;
  EXPECT_EQ(shell("hone db export --db a.db | hone db import --db b.db -").code, 0);
  EXPECT_EQ(hone("db export --db b.db --out snapshot.db").code, 0);
  EXPECT_FALSE(exists(folder_ / "snapshot.db-wal"));
  EXPECT_EQ(hone("db export --db snapshot.db --out second.jsonl").code, 0);
  EXPECT_TRUE(read("second.jsonl") == first);
  EXPECT_TRUE(shell("echo kept; hone db export --db a.db --out /dev/stdout").out ==
              "kept\n" + first);
  EXPECT_EQ(hone("db check --db snapshot.db").out, "ok: 5 records\n");

  EXPECT_THAT(hone("db export --db a.db --no-code").out, Not(HasSubstr("codeObject")));
  EXPECT_THAT(hone("db export --db a.db --format CSV").out, testing::StartsWith("id,"));
  EXPECT_EQ(hone("db export --db a.db --format t4").code, 2);
  EXPECT_THAT(
      json::parse(hone("db export --db a.db --format t4 zero.jsonl --for h100").out)["results"],
      SizeIs(30));
}

TEST_F(Db, AnImportedRecordLaunches) {
  ASSERT_EQ(tune("--db real.db g.jsonl").code, 0);
  ASSERT_EQ(shell("hone db export --db real.db | hone db import --db b.db -").code, 0);
  EXPECT_THAT(hone("bench --db b.db --device cpu --json g.jsonl").column("verdict"),
              ElementsAre("PASS"));
  EXPECT_THAT(ids("--db b.db --stale"), SizeIs(0));
}

TEST_F(Db, OneBrokenFileImportsNoneOfThem) {
  const Ended ended = shell(
      "hone db export --db a.db > whole.jsonl; head -n 3 whole.jsonl > cut.jsonl\n"
      "hone db import --db b.db whole.jsonl cut.jsonl");
  EXPECT_EQ(ended.code, 2);
  EXPECT_THAT(ended.err, HasSubstr("cut.jsonl:3: the file is cut short"));
  EXPECT_THAT(ids("--db b.db"), SizeIs(0));
}

TEST_F(Db, AFailedExportLeavesTheOldFile) {
  for (const std::string name : {"out.jsonl", "out.db"}) {
    write(name, "old");
    EXPECT_EQ(shell("ulimit -f 100; hone db export --db a.db --out " + name).code, 2);
    EXPECT_EQ(read(name), "old");
  }
  EXPECT_THAT(shell("ls -A").out, Not(HasSubstr(".tmp")));
  EXPECT_EQ(hone("db export --db a.db --out ./a.db").code, 2);
  EXPECT_EQ(hone("db export --db a.db >/dev/full").code, 2);
}

TEST_F(Db, DiffAndMerge) {
  {
    db::Store other(folder_ / "b.db", db::Access::create);
    v1::Record deeper = samples::record(1, samples::h100(), 1);
    deeper.set_effort(v1::EXHAUSTIVE);
    for (const auto& each : {samples::record(0), deeper, samples::record(9)})
      samples::put(other, each);
  }
  const Ended diff = hone("db diff a.db b.db");
  EXPECT_EQ(diff.code, 1);
  EXPECT_THAT(diff.err, HasSubstr("1 added, 3 removed, 1 changed"));
  EXPECT_THAT(hone("db diff --db a.db b.db --keys --json").rows(), SizeIs(4));
  EXPECT_EQ(hone("db merge --db c.db b.db a.db").code, 0);
  EXPECT_THAT(hone("db merge --db a.db b.db").err, HasSubstr("1 added, 1 replaced"));
  EXPECT_EQ(hone("db diff a.db c.db").code, 0);
  EXPECT_EQ(hone("db merge --db d.db a.db absent.db").code, 2);
  EXPECT_FALSE(exists(folder_ / "d.db"));
}

TEST_F(Db, PruneAsksFirstAndSparesPinsBesideADaemon) {
  start_daemon("--db a.db --read-only", "--server default");
  EXPECT_EQ(hone("db pin --db a.db zero.jsonl --for h100").code, 0);
  EXPECT_EQ(hone("db prune --db a.db --yes").code, 2);
  EXPECT_EQ(hone("db prune --db a.db --yes --stale --for ''").code, 2);
  EXPECT_THAT(hone("db prune --db a.db --stale").err, HasSubstr("would remove 4 records"));
  EXPECT_EQ(hone("lookup --server default --for gfx942 zero.jsonl").code, 0);

  EXPECT_EQ(hone("db prune --db a.db --device gfx942 --yes").code, 0);
  EXPECT_EQ(hone("lookup --server default --for gfx942 zero.jsonl").code, 1);
  EXPECT_EQ(hone("db prune --db a.db --stale --yes").code, 0);
  EXPECT_THAT(ids("--db a.db"), SizeIs(1));
  EXPECT_EQ(hone("db unpin --db a.db --all").code, 0);
  EXPECT_THAT(ids("--db a.db --pinned"), SizeIs(0));
  EXPECT_EQ(hone("db check --db a.db").code, 0);
}

}  // namespace
}  // namespace hone::cli
