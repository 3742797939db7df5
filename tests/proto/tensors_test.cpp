#include "proto/tensors.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "proto/problem.h"
#include "tests/proto/problems.h"

namespace hone {
namespace {

using testing::ElementsAre;

// "ROLE EXTENTS / STRIDES = BYTES".
std::vector<std::string> tensors_text(const std::string& json) {
  const std::vector<Tensor> all = tensors(canonical(problem_from(json)));
  std::vector<std::string> lines;
  lines.reserve(all.size());
  for (const Tensor& t : all) {
    lines.push_back(fmt::format("{} {} / {} = {}", t.role, fmt::join(t.extents, "x"),
                                fmt::join(t.strides, ","), t.span_bytes()));
  }
  return lines;
}

TEST(Tensors, ChannelsLastConvolution) {
  EXPECT_THAT(tensors_text(
                  "{'dtype':'F16','outputDtype':'F32','conv':{'input':[2,6,9,7],'weight':[4,3,3,2],"
                  "'stride':[2,1],'padding':[1,0,0,2],'dilation':[1,3],'groups':2,'layout':'NHWC'},"
                  "'epilogue':[{'op':'BIAS'},{'op':'RELU'},{'op':'MUL'}]}"),
              ElementsAre("input 2x6x9x7 / 378,1,42,6 = 1512", "weight 4x3x3x2 / 18,1,6,3 = 144",
                          "operand0 4 / 1 = 16", "operand1 2x4x4x6 / 96,1,24,4 = 768",
                          "output 2x4x4x6 / 96,1,24,4 = 768"));
}

TEST(Tensors, PaddedAndBroadcastGemm) {
  EXPECT_THAT(
      tensors_text(
          "{'dtype':'F32','gemm':{'m':2,'n':3,'k':4,'batch':5,'transA':true,'strideB':0,'ldc':8}}"),
      ElementsAre("input 5x4x2 / 8,2,1 = 160", "weight 1x4x3 / 0,3,1 = 48",
                  "output 5x2x3 / 16,8,1 = 300"));
}

TEST(Tensors, Rope) {
  EXPECT_THAT(
      tensors_text("{'dtype':'F16','rope':{'batch':2,'heads':3,'seq':5,'headDim':8,'rotaryDim':4,"
                   "'maxPositions':9,'layout':'BSHD','positions':'START'}}"),
      ElementsAre("input 2x5x3x8 / 120,24,8,1 = 480", "cos 9x2 / 2,1 = 36", "sin 9x2 / 2,1 = 36",
                  "positions 2 / 1 = 16", "output 2x5x3x8 / 120,24,8,1 = 480"));
}

TEST(Tensors, WorkOfAGroupedConvolution) {
  const v1::Problem problem = canonical(
      problem_from("{'dtype':'F16','conv':{'input':[1,8,5,5],'weight':[6,4,3,3],'groups':2}}"));
  EXPECT_EQ(depth(problem), 36);
  EXPECT_EQ(flops(problem), 2 * 54 * 36);
}

}  // namespace
}  // namespace hone
