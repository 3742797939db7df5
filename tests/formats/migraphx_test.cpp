#include <fmt/format.h>

#include "tests/formats/reading.h"

namespace hone::formats {
namespace {

std::string cache_shape(const char* lens, const char* strides, const char* type = "half_type") {
  return fmt::format(R"({{"type":"{}","lens":[{}],"strides":[{}]}})", type, lens, strides);
}

std::string cache_pair(const char* name, const std::vector<std::string>& shapes) {
  return fmt::format(R"([{{"name":"{}","problem":[{}]}},null])", name, fmt::join(shapes, ","));
}

TEST(Migraphx, ReadsFlatAndNestedCaches) {
  const std::string a = cache_shape("2,3,8,4", "96,32,4,1");
  const std::string b = cache_shape("2,3,4,5", "0,0,1,4");
  const std::string out = cache_shape("2,3,8,5", "120,40,5,1");
  const std::string image = cache_shape("1,6,9,9", "486,1,54,6");
  const std::string pairs = fmt::format(
      "[{},{},{},{},{}]",
      R"([{"name":"gpu::mlir_op","problem":"gfx942\t80\t-t f16 -transA false -transB true -g 1 -m 7 -n 8 -k 9"},"v3"])",
      cache_pair("hipblaslt", {a, b, cache_shape("1024", "1", "uint8_type"), out, out}),
      cache_pair("rocblas", {a, b, cache_shape("2,3,8,5", "0,0,0,1"), out, out}),
      cache_pair("gpu::channelwise_conv", {image, cache_shape("6,1,3,3", "9,9,3,1"), image}),
      cache_pair("fused_reduce", {a}));
  for (const std::string& text : {pairs, R"([[{"device":"gfx942"},)" + pairs + "]]"}) {
    const ProblemSet problems = read_text(text);
    EXPECT_THAT(summary_of(problems),
                ElementsAre("f16 gemm 7x8x9 NT", "f16 gemm 8x5x4 NT b6",
                            "f16 gemm 8x5x4 NT b6 +BIAS", "f16 conv 1x6x9x9 * 6x1x3x3 p1 g6 NHWC"));
    EXPECT_EQ(problems.entries().at(1).problem.gemm().stride_b(), 0);
    EXPECT_THAT(problems.notices(),
                ElementsAre(Pair("skipped: the MIGraphX operator fused_reduce", 1)));
  }
}

TEST(Migraphx, NamesWhatIsMalformed) {
  EXPECT_THAT(summary_of("[" + cache_pair("rocblas", {cache_shape("1e30", "1")}) + "]"),
              ElementsAre(HasSubstr("not a whole number")));
  EXPECT_THAT(summary_of(R"([[{"name":"hipblaslt")"),
              ElementsAre(HasSubstr("not a MIGraphX problem cache")));
  EXPECT_THAT(summary_of("[" + cache_pair("rocblas", {cache_shape("2,2", "1")}) + "]"),
              ElementsAre("in: entry 1: lens and strides differ in length"));
}

}  // namespace
}  // namespace hone::formats
