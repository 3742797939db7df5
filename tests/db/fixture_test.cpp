// fixtures/version-1.db was written by Hone 0.1.0 on the emulator, from fixtures/problems.jsonl. It
// stands for users' databases, so it is never written again: a change to the schema, to the
// messages or to the canonical form must come with a migration that keeps this test passing.
#include <google/protobuf/util/json_util.h>

#include <fstream>

#include "proto/problem.h"
#include "tests/db/checks.h"

namespace hone::samples {
namespace {

TEST(Fixture, TheFirstVersionOpensWhole) {
  const std::filesystem::path fixtures = HONE_SOURCE_DIR "/tests/db/fixtures";
  const Folder folder;
  copy_file(fixtures / "version-1.db", folder / "hone.db");
  db::Store store(folder / "hone.db", db::Access::write);
  db::Reader reader = store.read();
  EXPECT_THAT(reader.check(), testing::IsEmpty());
  const auto kinds = reader.devices();
  ASSERT_EQ(kinds.size(), 1);
  EXPECT_EQ(reader.misses(kinds[0].device, v1::COLD_WEIGHTS, 9).size(), 1);

  int found = 0;
  std::ifstream problems(fixtures / "problems.jsonl");
  for (std::string line; std::getline(problems, line); ++found) {
    v1::Problem asked;
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(line, &asked).ok());
    const db::Key key = db::key_of(canonical(asked), kinds[0].device, v1::COLD_WEIGHTS);
    const v1::Record whole = reader.find(key, db::kWhole).value().record();
    v1::Record understood = whole;
    understood.DiscardUnknownFields();
    EXPECT_EQ(understood.ByteSizeLong(), whole.ByteSizeLong()) << line;
    EXPECT_EQ(whole.pinned(), asked.label() == "pinned");
    const bool has_kernel = asked.label() != "empty";
    EXPECT_EQ(whole.plan().code_object().starts_with("\177ELF"), has_kernel) << line;
    EXPECT_EQ(whole.winner().timing().time_us() > 0 && whole.candidates_size() > 0, has_kernel);
  }
  EXPECT_EQ(found, kinds[0].records);
}

}  // namespace
}  // namespace hone::samples
