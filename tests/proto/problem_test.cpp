#include "proto/problem.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>

#include "proto/tensors.h"
#include "tests/proto/problems.h"

namespace hone {
namespace {

std::string key_of(const std::string& json) {
  return canonical(problem_from(json)).ShortDebugString();
}

std::string field_at_fault(const v1::Problem& problem) {
  try {
    canonical(problem);
  } catch (const InvalidProblem& error) {
    return error.field();
  }
  return "accepted";
}

std::string small_gemm(const std::string& more) {
  return "{'dtype':'F16','gemm':{'m':2,'n':3,'k':4}," + more + "}";
}

TEST(Canonical, EqualProblemsShareOneForm) {
  const std::pair<std::string, std::string> pairs[] = {
      {"{'dtype':'F16','conv':{'input':[1,4,8,8],'weight':[4,4,3,3]}}",
       "{'label':'x','count':3,'dtype':'F16','outputDtype':'F16','alignmentBytes':256,'conv':{'"
       "input':[1,4,8,8],"
       "'weight':[4,4,3,3],'stride':[1,1],'padding':[0,0,0,0],'dilation':[1,1],'groups':1,'layout':"
       "'NCHW'}}"},
      {"{'dtype':'F32','gemm':{'m':2,'n':3,'k':4,'transB':true}}",
       "{'dtype':'F32','gemm':{'m':2,'n':3,'k':4,'transB':true,'batch':1,'lda':4,'ldb':4,'ldc':3,'"
       "strideA':0}}"},
      {"{'dtype':'F32','gemm':{'m':1,'n':3,'k':4}}",
       "{'dtype':'F32','gemm':{'m':1,'n':3,'k':4,'lda':99}}"},
      {"{'dtype':'F16','rope':{'batch':1,'heads':2,'seq':3,'headDim':8,'positions':'GATHERED'}}",
       "{'dtype':'F16','rope':{'batch':1,'heads':2,'seq':3,'headDim':8,'rotaryDim':8,'layout':'"
       "BHSD',"
       "'maxPositions':9,'positions':'GATHERED'}}"},
      {small_gemm("'epilogue':[{'op':'ADD'},{'op':'RELU6'},{'op':'RELU'}]"),
       small_gemm("'allowTf32':true,'epilogue':[{'op':'SCALE','alpha':1},{'op':'ADD','alpha':1},{'"
                  "op':'CLIP'},"
                  "{'op':'CLIP','min':-0.0,'max':6},{'op':'CLIP','min':0,'max':'Infinity'}]")},
  };
  for (const auto& [plain, spelled] : pairs) EXPECT_EQ(key_of(plain), key_of(spelled));
}

TEST(Canonical, KeepsWhatChangesTheKernel) {
  std::set<std::string> keys;
  for (const char* more :
       {"'count':1", "'outputDtype':'F32'", "'alignmentBytes':8", "'constantWeights':true",
        "'maxWorkspaceBytes':0", "'allowAtomics':true",
        "'epilogue':[{'op':'CLIP','min':0,'max':5}]", "'epilogue':[{'op':'BIAS'},{'op':'RELU'}]",
        "'epilogue':[{'op':'RELU'},{'op':'BIAS'}]"}) {
    EXPECT_TRUE(keys.insert(key_of(small_gemm(more))).second) << more;
  }
}

TEST(Canonical, NamesTheFieldAtFault) {
  const std::pair<std::string, std::string> cases[] = {
      {"{'dtype':'F16'}", "operation"},
      {"{'dtype':7,'gemm':{}}", "dtype"},
      {small_gemm("'outputDtype':'F32','alignmentBytes':2"), "alignmentBytes"},
      {small_gemm("'maxWorkspaceBytes':-1"), "maxWorkspaceBytes"},
      {small_gemm("'epilogue':[{'op':'RELU'},{}]"), "epilogue[1].op"},
      {small_gemm("'epilogue':[{'op':'SCALE'}]"), "epilogue[0].alpha"},
      {small_gemm("'epilogue':[{'op':'ADD','alpha':'Infinity'}]"), "epilogue[0].alpha"},
      {small_gemm("'epilogue':[{'op':'RELU','max':6}]"), "epilogue[0].max"},
      {small_gemm("'epilogue':[{'op':'CLIP','min':'NaN'}]"), "epilogue[0].min"},
      {"{'dtype':'F16','gemm':{'m':2,'n':3,'k':4,'batch':2,'strideC':5}}", "gemm.strideC"},
      {"{'dtype':'F16','gemm':{'m':2,'n':3,'k':4,'strideA':-1}}", "gemm.strideA"},
      {"{'dtype':'F16','gemm':{'m':2,'n':3,'k':4,'ldc':'9223372036854775807'}}", "gemm"},
      {"{'dtype':'F16','conv':{'input':[2,1,32768,32768],'weight':[1,1,1,1]}}", "conv.input"},
      {"{'dtype':'F16','conv':{'input':[1,1,2,2],'weight':[1,1,1,1],'padding':[1073741824,0,0,0]}}",
       "conv.padding"},
      {"{'dtype':'F16','rope':{'batch':1,'heads':1,'seq':1,'headDim':8}}", "rope.maxPositions"},
      {"{'dtype':'F16','rope':{'batch':1,'heads':1,'seq':1,'headDim':8,'rotaryDim':10}}",
       "rope.rotaryDim"},
      {"{'dtype':'F16','rope':{},'epilogue':[{'op':'RELU'}]}", "epilogue"},
  };
  for (const auto& [json, field] : cases)
    EXPECT_EQ(field_at_fault(problem_from(json)), field) << json;
}

TEST(Canonical, LimitsTheEpilogue) {
  v1::Problem problem = problem_from(small_gemm("'count':1"));
  while (problem.epilogue_size() < kMaxEpilogueSteps)
    problem.add_epilogue()->set_op(v1::EpilogueStep::TANH);
  EXPECT_EQ(field_at_fault(problem), "accepted");
  problem.add_epilogue()->set_op(v1::EpilogueStep::TANH);
  EXPECT_EQ(field_at_fault(problem), "epilogue");
}

TEST(Canonical, RefusesAFieldFromANewerClient) {
  v1::Problem problem = problem_from(small_gemm("'count':1"));
  v1::Gemm::GetReflection()->MutableUnknownFields(problem.mutable_gemm())->AddVarint(99, 1);
  EXPECT_EQ(field_at_fault(problem), "gemm");
}

TEST(Canonical, AcceptedOutputsNeverOverlap) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    v1::Problem problem = problem_from("{'dtype':'F16','gemm':{'k':1}}");
    v1::Gemm& gemm = *problem.mutable_gemm();
    gemm.set_batch(1 + random() % 3);
    gemm.set_m(1 + random() % 3);
    gemm.set_n(1 + random() % 3);
    gemm.set_ldc(random() % 12);
    gemm.set_stride_c(random() % 24);
    if (field_at_fault(problem) != "accepted") continue;
    ++accepted;
    std::set<int64_t> places;
    const int elements = gemm.batch() * gemm.m() * gemm.n();
    for (int i = 0; i < elements; ++i) {
      const int row = i / gemm.n();
      places.insert(row / gemm.m() * gemm.stride_c() + row % gemm.m() * gemm.ldc() + i % gemm.n());
    }
    ASSERT_EQ(std::ssize(places), elements) << problem.ShortDebugString();
  }
  EXPECT_GT(accepted, 500);
}

v1::Problem extreme_problem(std::mt19937& random) {
  constexpr std::array kExtents{0, 1, 1, 1, 2, 2, 3, 64, 1 << 15, 1 << 30, 2147483647, -1};
  const auto extent = [&] { return kExtents[random() % kExtents.size()]; };
  v1::Problem problem;
  problem.set_dtype(v1::F32);
  if (random() % 2 == 0) {
    v1::Gemm& gemm = *problem.mutable_gemm();
    gemm.set_m(extent());
    gemm.set_n(extent());
    gemm.set_k(extent());
    gemm.set_batch(extent());
    gemm.set_trans_a(random() % 2 == 0);
    if (random() % 2 == 0) gemm.set_lda(int64_t{extent()} * extent());
    if (random() % 2 == 0) gemm.set_stride_c(int64_t{extent()} * extent());
    return problem;
  }
  v1::Conv& conv = *problem.mutable_conv();
  for (int i = 0; i < 4; ++i) {
    conv.add_input(extent());
    conv.add_weight(i == 1 ? conv.input(1) : extent());
    conv.add_padding(random() % 4 == 0 ? extent() : 0);
  }
  return problem;
}

TEST(Canonical, IsIdempotentAndBoundsEveryTensor) {
  std::mt19937 random(2);
  int accepted = 0;
  for (int trial = 0; trial < 10'000; ++trial) {
    const v1::Problem problem = extreme_problem(random);
    if (field_at_fault(problem) != "accepted") continue;
    ++accepted;
    const v1::Problem once = canonical(problem);
    ASSERT_EQ(canonical(once).SerializeAsString(), once.SerializeAsString())
        << problem.ShortDebugString();
    ASSERT_LE(depth(once), kMaxExtent);
    for (const Tensor& tensor : tensors(once)) {
      ASSERT_GE(tensor.span_bytes(), 0);
      ASSERT_LE(tensor.span_bytes(), kMaxTensorBytes);
    }
  }
  EXPECT_GT(accepted, 500);
}

TEST(Describe, IsOneShortLine) {
  EXPECT_EQ(describe(canonical(problem_from("{'dtype':'F16','gemm':{'m':8,'n':4096,'k':14336,'"
                                            "transB':true},'epilogue':[{'op':'ADD'}]}"))),
            "f16 gemm 8x4096x14336 NT +ADD");
  EXPECT_EQ(describe(canonical(problem_from(
                "{'dtype':'BF16','outputDtype':'F32','conv':{'input':[1,8,9,9],'weight':[8,1,3,3],"
                "'stride':[2,1],'padding':[1,1,1,1],'groups':8}}"))),
            "bf16>f32 conv 1x8x9x9 * 8x1x3x3 s2,1 p1 g8 NCHW");
}

}  // namespace
}  // namespace hone
