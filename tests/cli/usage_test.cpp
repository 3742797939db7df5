#include "tests/cli/program.h"

namespace hone::cli {
namespace {

using Usage = Program;

TEST_F(Usage, PrintsTheVersion) {
  const Ended ended = hone("--version");
  EXPECT_EQ(ended.code, 0);
  EXPECT_THAT(ended.out, testing::MatchesRegex("hone [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(Usage, BadUsageExitsWith2AndNamesTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "Subcommands"},
      {"frobnicate", "frobnicate"},
      {"tune", "no FILE"},
      {"tune absent.jsonl", "absent.jsonl: No such file"},
      {"tune g.jsonl --server default --db x", "excludes"},
      {"tune g.jsonl --device toaster", "toaster"},
      {"tune g.jsonl --budget soon", "--budget"},
      {"problems g.jsonl --dtype f64", "--dtype"},
      {"problems g.jsonl --batch 0", "--batch"},
      {"problems g.jsonl --shard 2/2", "--shard"},
      {"problems g.jsonl --dim batch", "--dim"},
      {"problems g.jsonl >/dev/full", "No space left"},
      {"lookup g.jsonl --db h.jsonl", "h.jsonl"},
      {"compile g.jsonl --target z80 --out x", "z80"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Ended ended = hone(arguments);
    EXPECT_EQ(ended.code, 2) << arguments;
    EXPECT_THAT(ended.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(ended.out, "") << arguments;
  }
}

TEST_F(Usage, NoDeviceOrDaemonExitsWith3) {
  for (const char* arguments :
       {"tune g.jsonl --device 63", "devices --device 63", "lookup g.jsonl --server default"}) {
    EXPECT_EQ(hone(arguments).code, 3) << arguments;
  }
}

TEST_F(Usage, EveryInvalidCaseIsReportedWithItsLine) {
  const Ended ended = hone("problems g.jsonl '" HONE_SOURCE_DIR "/tests/cases/invalid.jsonl'");
  EXPECT_EQ(ended.code, 2);
  EXPECT_THAT(ended.column("label"), ElementsAre("g"));
  for (int line = 1; line <= 13; ++line) {
    EXPECT_THAT(ended.err, HasSubstr("invalid.jsonl:" + std::to_string(line) + ": "));
  }
}

TEST_F(Usage, ProblemsRewritesStandardInputAndReadsItsOwnOutput) {
  write("log", "MIOpenDriver conv -n 9 -F 1\nMIOpenDriver conv -n 7\nMIOpenDriver conv -F 2\n");
  const Ended ended = hone("problems --dtype bf16 --layout nhwc --batch 1 4 - <log");
  EXPECT_EQ(ended.code, 0);
  EXPECT_EQ(ended.err, "hone: skipped: backward convolution (1)\n");
  const std::vector<json> rows = ended.rows();
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[1]["dtype"], "BF16");
  EXPECT_EQ(rows[1]["count"], 2);
  EXPECT_EQ(rows[1]["conv"]["layout"], "NHWC");
  EXPECT_EQ(rows[1]["conv"]["input"][0], 4);
  write("again", ended.out);
  EXPECT_EQ(hone("problems again").out, ended.out);
}

TEST_F(Usage, ShardsPartitionTheProblems) {
  const std::string model = "problems --dim batch=1 '" HONE_SOURCE_DIR
                            "/tests/models/mobilenet_v2-opset17-dynamic-batch.onnx'";
  std::vector<std::string> joined;
  for (const char* shard : {" --shard 0/3", " --shard 1/3", " --shard 2/3"}) {
    const std::vector<std::string> labels = hone(model + shard).column("label");
    EXPECT_GT(labels.size(), 3);
    joined.insert(joined.end(), labels.begin(), labels.end());
  }
  EXPECT_THAT(joined, testing::UnorderedElementsAreArray(hone(model).column("label")));
}

}  // namespace
}  // namespace hone::cli
