
#include "proto/json.h"

#include <fstream>

#include "tests/formats/reading.h"

namespace hone::formats {
namespace {

const std::string kFirst = R"({"dtype":"F16","gemm":{"m":1,"n":2,"k":3}})";
const std::string kSecond = R"({"label":"a } \" # [","dtype":"bf16","gemm":{"m":4,"n":5,"k":6}})";

TEST(Json, ReadsEveryOrdinarySpelling) {
  const std::string texts[] = {
      kFirst + "\n" + kSecond,
      "\xEF\xBB\xBF" + kFirst + "\r\n\r\n" + kSecond + "\r\n",
      kFirst + "\r" + kSecond + "\r",
      "# title\n" + kFirst + " // why\n\n" + kSecond,
      "[" + kFirst + "," + kSecond + "]",
      "```json\n" + kFirst + "\n" + kSecond + "\n```\n",
      "[\n{\n\"dtype\": \"f16\", // half\n\"gemm\": {\n\"m\": 1, \"n\": \"2\", \"k\": "
      "3.0\n}\n},\n" +
          kSecond + ",\n]\n",
  };
  for (const std::string& text : texts) {
    EXPECT_THAT(summary_of(text), ElementsAre("f16 gemm 1x2x3 NN", "bf16 gemm 4x5x6 NN")) << text;
  }
}

TEST(Json, MergesDuplicatesAndKeepsTheFirstLabel) {
  const ProblemSet problems = read_text(
      kFirst + R"({"label":"x","count":4,"dtype":"F16","gemm":{"m":1,"n":2,"k":3,"batch":1}})" +
      R"({"label":"y","dtype":"F16","gemm":{"m":1,"n":2,"k":3}})");
  EXPECT_THAT(summary_of(problems), ElementsAre("f16 gemm 1x2x3 NN x6"));
  EXPECT_EQ(problems.entries().at(0).label, "x");
}

TEST(Json, ABrokenLineSparesTheOthers) {
  EXPECT_THAT(
      summary_of(kFirst.substr(0, 28) + "\n{\"dtype\":\"F1\noops\n{\"dtype\" 1}\n" + kSecond),
      ElementsAre("bf16 gemm 4x5x6 NN", "in:1: the object is not closed",
                  "in:2: a string is not closed", HasSubstr("in:3: expected a JSON object"),
                  HasSubstr("in:4: not JSON")));
}

TEST(Json, NamesTheCauseOfAnUnreadableFile) {
  const std::pair<std::string, std::string> cases[] = {
      {"[" + kFirst + ",", "cut short"},
      {"My problems\n" + kFirst, "in:2: JSON after other text"},
      {"\xFF\xFE{", "UTF-16"},
      {"[]", "no problem"},
      {"", "no problem"},
      {R"({"label":")" + std::string(70'000, 'x') + "\"}", "limited to"},
  };
  for (const auto& [text, cause] : cases)
    EXPECT_THAT(errors_of(read_text(text)), ElementsAre(HasSubstr(cause)));
}

TEST(Json, RefusesEveryInvalidCaseByField) {
  std::ifstream file(HONE_SOURCE_DIR "/tests/cases/invalid.jsonl");
  int lines = 0;
  for (std::string line; std::getline(file, line); ++lines) {
    const size_t start = line.find("names ") + 6;
    const std::string field = line.substr(start, line.find('"', start) - start);
    EXPECT_THAT(summary_of("\n" + line), ElementsAre(AllOf(HasSubstr("in:2: "), HasSubstr(field))));
  }
  EXPECT_EQ(lines, 13);
}

TEST(Json, ReadsBackWhatItWritesOfTheAwkwardAndHugeCases) {
  ProblemSet problems;
  read_file(HONE_SOURCE_DIR "/tests/cases/awkward.jsonl", problems);
  read_file(HONE_SOURCE_DIR "/tests/cases/huge.jsonl", problems);
  EXPECT_THAT(errors_of(problems), IsEmpty());
  EXPECT_GE(problems.entries().size(), 28);
  for (const Entry& entry : problems.entries()) {
    EXPECT_EQ(only_problem(to_json(entry.labelled())).DebugString(), entry.problem.DebugString());
  }
}

TEST(Files, NamesOneThatCannotBeRead) {
  ProblemSet problems;
  read_file(HONE_SOURCE_DIR "/absent.jsonl", problems);
  read_file(HONE_SOURCE_DIR, problems);
  EXPECT_THAT(errors_of(problems),
              ElementsAre(HasSubstr("absent.jsonl: No such file"), HasSubstr("Is a directory")));
}

}  // namespace
}  // namespace hone::formats
