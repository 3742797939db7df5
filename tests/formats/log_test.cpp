#include <fmt/format.h>

#include <random>
#include <regex>

#include "formats/source.h"
#include "tests/formats/reading.h"

namespace hone::formats {
namespace {

struct LineCase {
  std::string line, expected;
};

// clang-format off
const LineCase kVendorLines[] = {
    {"MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -n 2 -c 48 -H 28 -W 20 -k 48 -y 5 -x 3 -p 2 -q 1 -u 2 -v 2 -l 1 -j 1 -m conv -g 48 -F 1 -t 1",
     "f16 conv 2x48x28x20 * 48x1x5x3 s2 p2,1,2,1 g48 NCHW"},
    {"MIOpenDriver.exe convbfp16 -n 1 -c 24 -H 7 -W 9 -k 40 -y 1 -x 1 --in_layout NHWC --fil_layout nhwc --out_layout NHWC -b 1 -M 0",
     "bf16 conv 1x24x7x9 * 40x24x1x1 NHWC +BIAS"},
    {"./bin/MIOpenDriver conv --batchsize 9 --batchsize 3 --in_channels 8 --out_channels 16 --fil_w 1 --dilation_h 2 -# 0 --group_count 8 --forw 5",
     "f32 conv 3x8x32x32 * 16x1x3x1 d2,1 g8 NCHW"},
    {"conv -c 16 -k 16 -g 16 -z same", "f32 conv 100x16x32x32 * 16x1x3x3 p1 g16 NCHW"},
    {"hipblaslt-bench --api_method c -m 96 -n 6 -k 512 --lda 512 --ldb 512 --ldc 96 --ldd 96  --stride_a 0 --alpha 1.000000 --beta 0.000000 --transA T --transB N --batch_count 1  --a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r --bias_type f32_r   --compute_type f32_r ",
     "bf16 gemm 6x96x512 NT"},
    {"hipblaslt-bench -m 320 -n 50 -k 64 --scaleA 0 --bias_vector --bias_source d --bias_type f16_r --solution_index -42 --activation_type relu --any_stride",
     "f16 gemm 50x320x64 NN +BIAS+RELU"},
    {"hipblaslt-bench -m 48 -n 80 -k 400 --transB T --batch_count 5 -r f32_r --beta=1",
     "f32 gemm 80x48x400 TN b5 +ADD"},
    {"./rocblas-bench -f gemm_ex --transposeA T -m 16 -n 3 -k 64 --a_type f16_r --b_type f16_r --c_type f32_r --d_type f32_r --atomics_not_allowed",
     "f16>f32 gemm 3x16x64 NT"},
    {"./rocblas-bench --api 1 -f gemm_strided_batched -r s --transposeB T -m 40 -n 72 -k 50 --alpha -1.0 --beta 1 --batch_count 6",
     "f32 gemm 72x40x50 TN b6 +SCALE+ADD"},
    {"GemmAndBiasTunableOp_BFloat16_TN,tn_640_77_256_ld_256_256_640,BLAS_PARAMS: { a, b }", "bf16 gemm 77x640x256 NT +BIAS"},
    {"GemmStridedBatchedTunableOp_float_NT,nt_96_200_12_B_16,Default,inf", "f32 gemm 200x96x12 TN b16"},
    {"-t f16 -out_datatype f32 -transA false -transB true -g 2 -m 12 -n 896 -k 64", "f16>f32 gemm 12x896x64 NT b2"},
    {"gfx942\t304\t8\t-t bf16 -transA true -transB false -g 1 -m 4 -n 5 -k 6\tv4:1,2\t0.8", "bf16 gemm 4x5x6 TN"},
    {"gfx1100\t48\tconvfp16 -F 1 -f GN01C -I N01GC -O N01GC -n 1 -c 8 -H 4 -W 6 -k 8 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2 -l 1 -j 1 -g 4\tv4:32,32\t0.8",
     "f16 conv 1x8x4x6 * 8x2x3x3 s2 p1 g4 NHWC"},
};

const LineCase kSkippedLines[] = {
    {"MIOpenDriver conv -F 6", "backward convolution"},
    {"MIOpenDriver conv -m trans", "transposed convolution"},
    {"MIOpenDriver conv --spatial_dim 3 --in_layout NCDHW", "3-D convolution"},
    {"MIOpenDriver convint8 -n 4", "int8"},
    {"MIOpenDriver conv --in_layout NHWC", "mixed layouts"},
    {"MIOpenDriver bnormfp16 -n 4 -F 1", "the MIOpen operator bnormfp16"},
    {"convfp8_bf8 -F 1 -n 1", "fp8"},
    {"conv -I NCG01 -c 4 -k 4 -g 2", "the layout ncg01"},
    {"hipblaslt-bench --a_type f8_r --b_type f8_r", "fp8"},
    {"hipblaslt-bench --scaleA --scaleB -m 4", "scaled GEMM"},
    {"hipblaslt-bench --grouped_gemm -m 4 -m 8", "grouped GEMM"},
    {"hipblaslt-bench --bias_vector --bias_type f32_r", "bias of another type than the output"},
    {"rocblas-bench -f gemv -m 4", "the rocBLAS function gemv"},
    {"rocblas-bench -f gemm -r z", "the type z"},
    {"rocblas-bench -f gemm_batched --batch_count 2", "batch of pointers"},
    {"rocblas-bench -f gemm_ex -m 4 --beta 1 --ldc 4 --ldd 8", "C laid out unlike the output"},
    {"ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_Half_TN,tn_8_8_8_rw_0_bias_None", "fp8"},
    {"-t f16 -transQ false -g 1 -seq_len_q 4", "fused GEMMs or attention"},
    {"-t f16 -transA false -transB false -transO true -m 1 -n 2 -k 3", "transposed output"},
};
// clang-format on

TEST(Log, ReadsEachVendorsLine) {
  for (const auto& [line, expected] : kVendorLines) {
    const ProblemSet problems = read_text(line);
    EXPECT_THAT(summary_of(problems), ElementsAre(expected)) << line;
    EXPECT_THAT(problems.notices(), IsEmpty()) << line;
  }
}

TEST(Log, OrdinaryVariationsChangeNothing) {
  for (const auto& [line, expected] : kVendorLines) {
    std::string continued = line;
    if (const size_t flag = line.rfind(" -"); flag != std::string::npos)
      continued.insert(flag, " \\\r\n  ");
    for (const std::string& text : {
             "\xEF\xBB\xBF" + line + "\r\n\r\n",
             fmt::format("#!/bin/sh\n# {0}\n\nA title\n   {0} # note\n", line),
             "[rank0]: 2027-01-02 10:00:00 - INFO - " + line + " 2>&1 | tee out.log",
             "loading -n 3 -m x -k y\rrunning rocblas-bench now\n" + line + "\x1b[0m",
             continued,
             std::regex_replace(line, std::regex(" "), "\xC2\xA0"),
         }) {
      EXPECT_THAT(summary_of(text), ElementsAre(expected)) << text;
    }
  }
}

TEST(Log, CountsWhatItSkipsByReason) {
  for (const auto& [line, reason] : kSkippedLines) {
    const ProblemSet problems = read_text(fmt::format("{0}\n{0}", line));
    EXPECT_THAT(problems.notices(), ElementsAre(Pair("skipped: " + reason, 2))) << line;
    EXPECT_THAT(summary_of(problems), ElementsAre(HasSubstr("no problem")));
  }
}

TEST(Log, RefusesAMalformedLineByNumber) {
  const LineCase cases[] = {
      {"MIOpenDriver conv -n many", "-n: 'many' is not an integer"},
      {"MIOpenDriver conv -n 1 6 -c 4", "'6' belongs to no option"},
      {"MIOpenDriver conv -c 64 -g 3", "conv.groups"},
      {"MIOpenDriver conv -n 99999999999", "conv.input"},
      {"hipblaslt-bench --transA X", "not N, T or C"},
      {"GemmTunableOp_Half_TN,tn_4_5", "not a TunableOp key"},
      {"-t f16 -transA false -transB true -m 4 -n 4", "-k: missing"},
  };
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(summary_of("text\r\n" + line),
                ElementsAre(AllOf(HasSubstr("in:2: "), HasSubstr(cause))));
  }
}

TEST(Log, ReportsWhatItIgnores) {
  EXPECT_THAT(read_text("Validator,PT_VERSION,2\n# note\n\nepoch 1\nconv -n 1").notices(),
              ElementsAre(Pair("ignored: lines of other text", 1)));
  EXPECT_THAT(read_text("MIOpenDriver conv --batchsze 4").notices(),
              ElementsAre(Pair("ignored: the unknown option --batchsze", 1)));
}

TEST(Log, ReadsSeveralCommandsOnALine) {
  EXPECT_THAT(
      summary_of("rocblas-bench -f gemm -m 2; rocblas-bench -f axpy && hipblaslt-bench -r s -m 2"),
      ElementsAre("f32 gemm 128x2x128 NN x2"));
}

TEST(Log, ExpandsRocmlirWildcards) {
  EXPECT_THAT(summary_of("-g 8 -m 10 -n 36 -k 25 -t f32 -transB false"),
              ElementsAre("f32 gemm 10x36x25 NN b8", "f32 gemm 10x36x25 TN b8"));
  EXPECT_EQ(summary_of("-F 1 -n 1 -c 4 -H 8 -W 8 -k 4 -y 1 -x 1").size(), 3 * 2);
}

// Each index of the column-major product must land on the same address in the row-major one.
TEST(Log, ColumnMajorOperandsKeepTheirAddresses) {
  for (const int transposes : {0, 1, 2, 3}) {
    const bool ta = (transposes & 1) != 0;
    const bool tb = (transposes & 2) != 0;
    const v1::Gemm g =
        only_problem(
            fmt::format("rocblas-bench -f gemm_strided_batched -m 3 -n 4 -k 5 --transposeA {} "
                        "--transposeB {} --lda 7 --ldb 11 --ldc 13 --stride_a 100 --stride_b 200 "
                        "--stride_c 300 --batch_count 2",
                        ta ? 'T' : 'N', tb ? 'T' : 'N'))
            .gemm();
    const int i = 2;
    const int j = 3;
    const int p = 4;
    EXPECT_EQ(g.stride_b() + (g.trans_b() ? i * g.ldb() + p : p * g.ldb() + i),
              100 + (ta ? i * 7 + p : p * 7 + i));
    EXPECT_EQ(g.stride_a() + (g.trans_a() ? p * g.lda() + j : j * g.lda() + p),
              200 + (tb ? p * 11 + j : j * 11 + p));
    EXPECT_EQ(g.stride_c() + j * g.ldc() + i, 300 + j * 13 + i);
  }
}

TEST(Log, RaisesPitchesAndOutputStridesThatAreTooSmall) {
  const v1::Gemm gemm =
      only_problem(
          "hipblaslt-bench -m 6 -n 4 -k 5 --lda 1 --batch_count 2 --stride_a 0 --stride_d 0")
          .gemm();
  EXPECT_EQ(gemm.ldb(), 6);
  EXPECT_EQ(gemm.stride_b(), 0);
  EXPECT_EQ(gemm.stride_c(), 24);
}

TEST(Source, SplitsAnyMixOfLineEndsAcrossChunks) {
  std::mt19937 random(3);
  std::vector<std::string> lines;
  std::string text;
  while (text.size() < 2'000'000) {
    lines.emplace_back(1 + random() % (random() % 5000 == 0 ? 100'000 : 6), 'a' + random() % 26);
    text += lines.back();
    text += std::array{"\n", "\r\n", "\r"}[random() % 3];
  }
  std::istringstream stream(text);
  Source source(stream);
  for (const std::string& line : lines) ASSERT_EQ(source.next_line(), line);
  EXPECT_FALSE(source.next_line());
  EXPECT_EQ(source.line_number(), std::ssize(lines));
}

}  // namespace
}  // namespace hone::formats
