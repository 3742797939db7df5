#include "tests/formats/reading.h"

namespace hone::formats {
namespace {

TEST(Rewrite, ChangesTypeLayoutAndBatchThenMerges) {
  const std::string text = R"(
    {"dtype":"F32","conv":{"input":[4,8,5,5],"weight":[8,8,1,1]}}
    {"dtype":"BF16","conv":{"input":[2,8,5,5],"weight":[8,8,1,1]}}
    {"dtype":"BF16","outputDtype":"F32","gemm":{"m":3,"n":5,"k":7,"transA":true}}
    {"dtype":"F32","gemm":{"m":3,"n":5,"k":7,"batch":4}})";
  EXPECT_THAT(summary_of(read_text(text, {v1::F16, v1::Conv::NHWC, {1, 16}})),
              ElementsAre("f16 conv 1x8x5x5 * 8x8x1x1 NHWC x2",
                          "f16 conv 16x8x5x5 * 8x8x1x1 NHWC x2", "f16>f32 gemm 1x5x7 TN",
                          "f16>f32 gemm 16x5x7 TN", "f16 gemm 3x5x7 NN", "f16 gemm 3x5x7 NN b16"));
}

TEST(Rewrite, AWiderTypeRaisesTheAlignment) {
  const ProblemSet problems =
      read_text(R"({"dtype":"F16","alignmentBytes":2,"gemm":{"m":1,"n":1,"k":1}})", {v1::F32});
  EXPECT_EQ(problems.entries().at(0).problem.alignment_bytes(), 4);
}

}  // namespace
}  // namespace hone::formats
