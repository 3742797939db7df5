#include "tests/cli/program.h"

namespace hone::cli {
namespace {

using Tune = Program;

TEST_F(Tune, TunesOnceAndLookupGatesOnIt) {
  const Ended missed = hone("lookup g.jsonl --device cpu --db 'my db' --json");
  EXPECT_EQ(missed.code, 1);
  EXPECT_THAT(missed.column("status"), ElementsAre("MISS"));

  const Ended tuned = tune("g.jsonl --db 'my db' --json --all-candidates");
  ASSERT_EQ(tuned.code, 0) << tuned.err;
  const json row = tuned.rows().at(0);
  EXPECT_EQ(row["label"], "g");
  EXPECT_EQ(row["status"], "TUNED");
  EXPECT_EQ(row["stale"], false);
  EXPECT_EQ(row["cutShort"], false);
  EXPECT_GT(row["timeUs"], 0);
  EXPECT_GT(row["serialUs"], 0);
  EXPECT_EQ(row["candidates"][0]["outcome"], "TIMED");
  EXPECT_GT(row["candidates"][0]["compileMs"], 0);

  EXPECT_THAT(tune("g.jsonl --db 'my db'").out,
              AllOf(HasSubstr("f32 gemm 3x8x16 NN"), HasSubstr("CACHED")));
  const Ended hit = hone("lookup g.jsonl --db 'my db' --for cpu --fresh --json");
  EXPECT_EQ(hit.code, 0) << hit.err;
  EXPECT_EQ(hit.rows().at(0)["config"], row["config"]);
  EXPECT_EQ(hone("lookup g.jsonl --db 'my db' --device cpu:gfx942").code, 1);
  EXPECT_EQ(hone("lookup g.jsonl --db 'my db' --device cpu --all-warm").code, 1);
}

TEST_F(Tune, ABadLineDoesNotCostTheOthersTheirResults) {
  write("mixed", std::string(R"({"label":"bad","dtype":"F16","gemm":{"m":-1}})") + "\n" + kGemm);
  const Ended ended = tune("mixed --json");
  EXPECT_EQ(ended.code, 2);
  EXPECT_THAT(ended.err, HasSubstr("mixed:1: gemm.m"));
  EXPECT_THAT(ended.column("label"), ElementsAre("bad", "g"));
  EXPECT_THAT(ended.column("status"), ElementsAre("FAILED", "TUNED"));
}

TEST_F(Tune, TakesTheMissesOfEarlierLookups) {
  EXPECT_EQ(hone("lookup h.jsonl --device cpu").code, 1);
  EXPECT_THAT(tune("--misses --json").column("status"), ElementsAre("TUNED"));
  EXPECT_EQ(hone("lookup h.jsonl --device cpu").code, 0);
}

TEST_F(Tune, ASpentBudgetGivesARecordThatIsNotFresh) {
  const Ended ended = hone("tune g.jsonl --device cpu --exhaustive --budget 1ms --json");
  ASSERT_EQ(ended.code, 0) << ended.err;
  EXPECT_EQ(ended.rows().at(0)["cutShort"], true);
  EXPECT_EQ(hone("lookup g.jsonl --device cpu").code, 0);
  EXPECT_EQ(hone("lookup g.jsonl --device cpu --fresh").code, 1);
}

TEST_F(Tune, DrawsABarOnlyOnATerminal) {
  EXPECT_THAT(
      shell("TERM=xterm script -qec 'hone tune g.jsonl --device cpu --candidates 1' /dev/null").out,
      AllOf(HasSubstr("] 0/1 problems"), HasSubstr("\x1b[K"), HasSubstr("1 problem: 1 tuned")));
  EXPECT_THAT(tune("g.jsonl").err, AllOf(HasSubstr("1 cached"), Not(HasSubstr("\x1b"))));
}

TEST_F(Tune, AnEmptyShardStillLeavesADatabase) {
  EXPECT_EQ(tune("g.jsonl --shard 0/1000 --db shard.db").code, 0);
  EXPECT_TRUE(exists(folder_ / "shard.db"));
}

}  // namespace
}  // namespace hone::cli
