#include <cstdlib>

#include "proto/digest.h"
#include "proto/json.h"
#include "tests/cli/program.h"
#include "tests/db/samples.h"

namespace hone::cli {
namespace {

class Compile : public Program {
 protected:
  void SetUp() override {
    if (std::getenv("HONE_HIPRTC") != nullptr) return;
    ASSERT_EQ(std::getenv("CI"), nullptr) << "CI needs hipRTC";
    GTEST_SKIP() << "HONE_HIPRTC is not set";
  }
};

TEST_F(Compile, WritesSourceCodeObjectAndRecipe) {
  json problem = json::parse(kGemm);
  problem["label"] = "../up";
  write("p", problem.dump());
  const Ended ended = hone("compile p --target gfx942 --out out --json");
  ASSERT_EQ(ended.code, 0) << ended.err;
  const std::vector<std::string> files = ended.rows().at(0)["files"];
  EXPECT_THAT(files, ElementsAre(testing::EndsWith(".json"), testing::EndsWith(".hip"),
                                 testing::EndsWith(".hsaco")));
  EXPECT_THAT(files, Each(testing::StartsWith("out/___up-")));
  const json plan = json::parse(read(files.at(0)))["plan"];
  EXPECT_THAT(read(files.at(1)), HasSubstr(plan["launches"][0]["entry"].get<std::string>()));
  EXPECT_THAT(read(files.at(2)), testing::StartsWith("\177ELF"));
  EXPECT_EQ(plan["codeDigest"], digest(read(files.at(2))));
}

TEST_F(Compile, NeverTakesAnEmulatorsRecordForAGpus) {
  ASSERT_EQ(hone("tune g.jsonl --device cpu:gfx942 --candidates 1").code, 0);
  EXPECT_THAT(hone("compile g.jsonl --target gfx942 --out out --json").column("status"),
              ElementsAre("UNTUNED"));
}

TEST_F(Compile, NamesATargetThatTheCompilerLacks) {
  const Ended ended = hone("compile g.jsonl --target gfx9999 --out out");
  EXPECT_EQ(ended.code, 3);
  EXPECT_THAT(ended.err, HasSubstr("gfx9999"));
}

using CompileFromRecords = Program;

TEST_F(CompileFromRecords, WritesTheStoredWinnerOfThatTarget) {
  const v1::Record stored = samples::record(0, samples::mi300x());
  {
    db::Store store(folder_ / "a.db", db::Access::create);
    samples::put(store, stored);
    samples::put(store, samples::record(0, samples::h100(), 1));
  }
  write("p", to_json(stored.problem()));
  const Ended ended = hone("compile p --target gfx942 --db a.db --out out --json");
  ASSERT_THAT(ended.column("status"), ElementsAre("CACHED")) << ended.err;
  EXPECT_EQ(read(ended.rows()[0]["files"].at(2)), stored.plan().code_object());
}

using Devices = Program;

TEST_F(Devices, ListsTheEmulatorWhenAsked) {
  EXPECT_EQ(hone("devices --device cpu:gfx1100 --json").rows().at(0)["device"]["vendor"],
            "EMULATOR");
}

TEST_F(Devices, CheckVerifiesAndTimesEachFamily) {
  const Ended ended = hone("devices --check --device cpu:gfx942 --json");
  EXPECT_EQ(ended.code, 0) << ended.out << ended.err;
  EXPECT_THAT(ended.column("family"), testing::IsSupersetOf({"depthwise", "rope"}));
  EXPECT_THAT(ended.column("outcome"), Each("TIMED"));
}

}  // namespace
}  // namespace hone::cli
