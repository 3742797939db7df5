#include "proto/json.h"
#include "tests/cli/program.h"
#include "tests/db/samples.h"

namespace hone::cli {
namespace {

class Bench : public Program {
 protected:
  Ended bench(const std::string& arguments) { return hone("bench --device cpu " + arguments); }

  Ended against(json row, const json& changes, const std::string& arguments = "") {
    row.merge_patch(changes);
    write("old", row.dump());
    return bench("g.jsonl --baseline old " + arguments);
  }
};

TEST_F(Bench, TimesWinnersAndReportsMisses) {
  ASSERT_EQ(tune("g.jsonl").code, 0);
  const Ended ended = bench("g.jsonl h.jsonl --json --save saved");
  EXPECT_EQ(ended.code, 1);
  EXPECT_THAT(ended.column("verdict"), ElementsAre("PASS", "MISS"));
  EXPECT_THAT(ended.err, HasSubstr("Accuracy: 1 of 2 verified"));
  EXPECT_EQ(read("saved"), ended.out);
  const json row = ended.rows().at(0);
  const double us = row["timeUs"];
  EXPECT_NEAR(row["totalUs"].get<double>() / us, 3, 1e-3);
  EXPECT_NEAR(row["gbPerS"].get<double>() * us * 1e3, 4 * (3 * 16 + 16 * 8 + 3 * 8), 0.1);
  EXPECT_NEAR(row["tflops"].get<double>() * us * 1e6, 2 * 3 * 8 * 16, 0.1);
}

// The baselines are absurdly fast, slow or noisy, so that no real time decides the outcome.
TEST_F(Bench, ComparesWithABaseline) {
  ASSERT_EQ(tune("g.jsonl").code, 0);
  const json row = bench("g.jsonl --json").rows().at(0);
  const json fast{{"timeUs", 1e-3}, {"spreadUs", 0}};

  const Ended faster = against(row, {{"timeUs", 1e9}});
  EXPECT_EQ(faster.code, 0);
  EXPECT_THAT(faster.out,
              AllOf(HasSubstr("-100.0%"), HasSubstr("pass"), HasSubstr("Total of g.jsonl")));
  const Ended slower = against(row, fast, "--markdown --iterations 25");
  EXPECT_EQ(slower.code, 1);
  EXPECT_THAT(slower.out,
              AllOf(HasSubstr("| `g` | 3 |"), HasSubstr("FAIL"), HasSubstr("1 of 1 verified")));
  EXPECT_EQ(against(row, {{"timeUs", 1e-3}, {"spreadUs", 1e9}}).code, 0);
  EXPECT_EQ(against(row, {{"timeUs", 1}, {"spreadUs", 0}}, "--threshold 1e9").code, 0);
  EXPECT_THAT(against(row, {{"problem", json::parse(kOtherGemm)}}).out, HasSubstr("new"));

  const Ended foreign = against(row, {{"device", {{"product", "Other"}}}});
  EXPECT_EQ(foreign.code, 2);
  EXPECT_THAT(foreign.err, HasSubstr("another device"));
  EXPECT_THAT(bench("g.jsonl --baseline g.jsonl").err, HasSubstr("g.jsonl:1: not a row"));
}

TEST_F(Bench, CatchesAStoredKernelThatIsWrong) {
  ASSERT_EQ(tune("g.jsonl --db a.db").code, 0);
  v1::Record record;
  {
    db::Store store(folder_ / "a.db", db::Access::write);
    store.read().for_each(db::kWhole, [&](const db::Key&, const v1::Record& stored) {
      record = stored;
      return false;
    });
    record.mutable_problem()->add_epilogue()->set_op(v1::EpilogueStep::RELU);
    samples::put(store, record);
  }
  write("p", to_json(record.problem()));
  const Ended ended = bench("p --db a.db --json");
  EXPECT_EQ(ended.code, 1);
  EXPECT_THAT(ended.column("verdict"), ElementsAre("WRONG_ANSWER"));
}

TEST_F(Bench, LabelsStayText) {
  json problem = json::parse(kGemm);
  problem["label"] = "<script>x</script>|`\n@all";
  write("p", problem.dump());
  ASSERT_EQ(tune("p").code, 0);
  const Ended ended = bench("p --markdown --html page.html");
  EXPECT_EQ(ended.code, 0);
  EXPECT_THAT(ended.out, HasSubstr("| `` <script>x</script>\\|` @all `` |"));
  EXPECT_THAT(read("page.html"), AllOf(HasSubstr("&#60;script&#62;x"), Not(HasSubstr("<script>x")),
                                       HasSubstr("<circle"), Not(HasSubstr("http"))));
}

}  // namespace
}  // namespace hone::cli
