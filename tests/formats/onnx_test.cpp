#include <fmt/format.h>
#include <onnx/defs/parser.h>

#include "tests/formats/reading.h"

namespace hone::formats {
namespace {

// A graph in ONNX's text form. Inputs whose names start with "w" become weights with no data.
std::string model_of(const std::string& inputs, const std::string& nodes, int opset = 17,
                     const std::string& outputs = "float[] y") {
  const std::string text =
      fmt::format("<ir_version: 8, opset_import: [\"\" : {}]> g ({}) => ({}) {{\n{}\n}}", opset,
                  inputs, outputs, nodes);
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
  for (const auto& input : model.graph().input()) {
    if (input.name()[0] != 'w') continue;
    onnx::TensorProto& weight = *model.mutable_graph()->add_initializer();
    weight.set_name(input.name());
    weight.set_data_type(input.type().tensor_type().elem_type());
    for (const auto& dimension : input.type().tensor_type().shape().dim())
      weight.add_dims(dimension.dim_value());
  }
  return model.SerializeAsString();
}

std::string scalar(const char* name, double value) {
  return fmt::format("{} = Constant<value_float = {:f}>()\n", name, value);
}

ProblemSet read_model(const std::string& name, const Rewrite& rewrite = {},
                      const Dimensions& dimensions = {}) {
  ProblemSet problems(rewrite);
  read_file(HONE_SOURCE_DIR "/tests/models/" + name + ".onnx", problems, dimensions);
  return problems;
}

// Occurrences by operator and epilogue.
std::map<std::string, int64_t> census(const ProblemSet& problems) {
  EXPECT_THAT(errors_of(problems), IsEmpty());
  EXPECT_THAT(problems.notices(), IsEmpty());
  std::map<std::string, int64_t> counts;
  for (const Entry& entry : problems.entries()) {
    const std::string text = describe(entry.problem);
    counts[text.substr(4, 4) + text.substr(text.find('+'))] += entry.count();
    EXPECT_TRUE(entry.problem.constant_weights());
  }
  return counts;
}

const std::string kMobileNet = "mobilenet_v2-opset17-dynamic-batch";

TEST(Onnx, ReadsWholeModels) {
  EXPECT_THAT(census(read_model(kMobileNet, {}, {{"batch", 1}})),
              ElementsAre(Pair("conv+BIAS", 7), Pair("conv+BIAS+ADD", 10),
                          Pair("conv+BIAS+RELU6", 35), Pair("gemm+BIAS", 1)));
  EXPECT_THAT(
      census(read_model("efficientnet_b0-opset18")),
      ElementsAre(Pair("conv+BIAS", 7), Pair("conv+BIAS+ADD", 9), Pair("conv+BIAS+SIGMOID", 16),
                  Pair("conv+BIAS+SILU", 49), Pair("gemm+BIAS", 1)));
  EXPECT_THAT(
      census(read_model("convnext_tiny-opset20")),
      ElementsAre(Pair("conv+BIAS", 22), Pair("gemm+BIAS", 19), Pair("gemm+BIAS+GELU", 18)));
}

TEST(Onnx, AnUnboundSymbolIsAnErrorThatNamesTheOption) {
  EXPECT_THAT(summary_of(read_model(kMobileNet)), ElementsAre(HasSubstr("--dim batch=SIZE")));
  EXPECT_THAT(read_model(kMobileNet, {}, {{"batch", 1}, {"seq", 2}}).notices(),
              ElementsAre(Pair(HasSubstr("--dim seq"), 1)));
}

TEST(Onnx, BatchBindsASymbolOrScalesAStaticModel) {
  EXPECT_EQ(summary_of(read_model(kMobileNet, {.batches = {8}})),
            summary_of(read_model(kMobileNet, {}, {{"batch", 8}})));
  EXPECT_THAT(summary_of(read_model("convnext_tiny-opset20", {.batches = {2}})),
              testing::IsSupersetOf({"f32 conv 2x3x224x224 * 96x3x4x4 s4 NCHW +BIAS",
                                     "f32 gemm 6272x384x96 NN +BIAS+GELU x3",
                                     "f32 gemm 2x1000x768 NT +BIAS"}));
}

TEST(Onnx, ConvolutionAttributes) {
  EXPECT_THAT(
      summary_of(model_of(
          "float16[1,4,8,9] x, float16[6,2,3,2] w, float16[2,4,20] line, float16[4,4,3] w1", R"(
      a = Conv<group = 2, strides = [2,1], auto_pad = "SAME_UPPER">(x, w)
      b = Conv<group = 2, strides = [2,1], auto_pad = "SAME_LOWER">(x, w)
      y = Conv<strides = [2], pads = [3,1], dilations = [4]>(line, w1))")),
      ElementsAre("f16 conv 1x4x8x9 * 6x2x3x2 s2,1 p0,0,1,1 g2 NCHW",
                  "f16 conv 1x4x8x9 * 6x2x3x2 s2,1 p1,1,0,0 g2 NCHW",
                  "f16 conv 2x4x1x20 * 4x4x1x3 s1,2 p0,3,0,1 d1,4 NCHW"));
}

TEST(Onnx, FoldsWhatFollowsWhereNothingElseUsesIt) {
  const std::string half = scalar("half", 0.5) + scalar("one", 1);
  const std::pair<std::string, std::string> cases[] = {
      {"n = BatchNormalization(c, wc, wc, wc, wc)\n s = Add(x, n)\n y = Relu(s)",
       " +BIAS+ADD+RELU"},
      {"m = Mul(c, wp)\n y = Add(m, wp)", " +BIAS"},
      {"r = Relu(c)\n y = BatchNormalization(r, wc, wc, wc, wc)", " +RELU"},
      {"s = Sigmoid(c)\n y = Mul(s, c)", " +SILU"},
      {"s = Sigmoid(c)\n y = Mul(s, c)\n z = Transpose(s)", ""},
      {"y = Relu(c)\n z = Tanh(c)", ""},
      {"y = Relu(c)\n z = Tanh(y)", " +RELU"},
      {"y = HardSigmoid(c)", ""},
      {"h = HardSigmoid<alpha = 0.16666667>(c)\n y = Mul(c, h)", " +HARDSWISH"},
      {scalar("z", 0) + scalar("t", 3) + scalar("s", 6) +
           "a = Add(c, t)\n b = Clip(a, z, s)\n m = Mul(c, b)\n y = Div(m, s)",
       " +HARDSWISH"},
      {half + scalar("r", 1.414214) +
           "d = Div(c, r)\n e = Erf(d)\n a = Add(e, one)\n m = Mul(c, a)\n y = Mul(m, half)",
       " +GELU"},
      {half + scalar("t", 3) + scalar("k", 0.044715) + scalar("r", 0.797885) +
           "h = Mul(c, half)\n p = Pow(c, t)\n q = Mul(p, k)\n s = Add(c, q)\n u = Mul(s, r)\n v = "
           "Tanh(u)\n a = Add(v, one)\n y = Mul(h, a)",
       " +GELU_TANH"},
      {half + "l = LeakyRelu(c)\n d = Div(l, half)\n m = Mul(d, x)\n y = Clip(m, half, one)",
       " +LEAKY_RELU+SCALE+MUL+CLIP"},
      {"y = Clip(c, bound)", ""},
      {"y = Add(c, wc)", ""},
  };
  for (const auto& [nodes, epilogue] : cases) {
    EXPECT_THAT(summary_of(model_of(
                    "float[1,4,4,4] x, float[4,4,1,1] w, float[4] wc, float[4,1,1] wp, float bound",
                    "c = Conv(x, w)\n" + nodes)),
                ElementsAre("f32 conv 1x4x4x4 * 4x4x1x1 NCHW" + epilogue))
        << nodes;
  }
}

TEST(Onnx, OnlyTheLaterOfTwoProductsTakesTheirSum) {
  EXPECT_THAT(summary_of(model_of("float[2,3] x, float[3,4] w, float[4,3] wt",
                                  "a = MatMul(x, w)\n b = Gemm<transB = 1, alpha = 2.0>(x, wt)\n s "
                                  "= Add(a, b)\n y = Relu(s)")),
              ElementsAre("f32 gemm 2x4x3 NN", "f32 gemm 2x4x3 NT +SCALE+ADD+RELU"));
}

TEST(Onnx, MatMulBroadcasts) {
  const std::pair<std::string, std::string> cases[] = {
      {"float[2,3,5,7] a, float[7,4] b", "f32 gemm 30x4x7 NN"},
      {"float[2,3,5,7] a, float[2,3,7,4] b", "f32 gemm 5x4x7 NN b6"},
      {"float[2,3,5,7] a, float[2,1,7,4] b", "f32 gemm 15x4x7 NN b2"},
      {"float[7] a, float[3,7,4] b", "f32 gemm 1x4x7 NN b3"},
      {"float[5,7] a, float[7] b", "f32 gemm 5x1x7 NN"},
      {"float[2,1,5,7] a, float[1,3,7,4] b", "no problem"},
      {"float[5,7] a, float[6,4] b", "node y: the inner extents 7 and 6 differ"},
  };
  for (const auto& [inputs, expected] : cases) {
    EXPECT_THAT(summary_of(model_of(inputs, "y = MatMul(a, b)")), ElementsAre(HasSubstr(expected)));
  }
}

TEST(Onnx, FollowsArithmeticOnShapes) {
  const std::string model = model_of("float[batch,6,8] x, float[4,5] w", R"(
      s = Shape(x)
      zero = Constant<value_ints = [0]>()
      two = Constant<value_ints = [2]>()
      rest = Constant<value_ints = [-1]>()
      b = Gather(s, zero)
      last = Gather(s, rest)
      k = Div(last, two)
      to = Concat<axis = 0>(b, rest, k)
      r = Reshape(x, to)
      y = MatMul(r, w))");
  EXPECT_THAT(summary_of(read_text(model, {}, {{"batch", 3}})), ElementsAre("f32 gemm 36x5x4 NN"));
}

TEST(Onnx, FollowsPadAmountsAsPyTorchExportsThem) {
  const std::string model = model_of("float[1,4,5,6] x, float[2,4,1,1] w", R"(
      given = Constant<value_ints = [1,2,3,4,0,0,0,0]>()
      pairs = Constant<value_ints = [-1,2]>()
      zero = Constant<value_ints = [0]>()
      last = Constant<value_ints = [-1]>()
      far = Constant<value_ints = [-9223372036854775807]>()
      none = Slice(given, zero, zero)
      all = Concat<axis = 0>(given, none)
      r = Reshape(all, pairs)
      s = Slice(r, last, far, zero, last)
      t = Transpose<perm = [1,0]>(s)
      amounts = Reshape(t, last)
      p = Pad(x, amounts)
      y = Conv(p, w))");
  EXPECT_THAT(summary_of(model), ElementsAre("f32 conv 1x4x12x9 * 2x4x1x1 NCHW"));
}

TEST(Onnx, NeverGuessesAShapeInANewerOpset) {
  const auto after = [](const std::string& nodes, int opset) {
    return read_text(
        model_of("float[1,4,6,6] x, float[2,4,1,1] w",
                 "axes = Constant<value_ints = [2,3]>()\n" + nodes + "\ny = Conv(m, w)", opset));
  };
  EXPECT_THAT(summary_of(after("g = Gelu(x)\n m = ReduceMean(g, axes)", 20)),
              ElementsAre("f32 conv 1x4x1x1 * 2x4x1x1 NCHW"));
  EXPECT_THAT(after("m = ReduceMean(x, axes)", 99).notices(),
              ElementsAre(Pair(HasSubstr("ReduceMean of opset 99"), 1)));
  EXPECT_THAT(after("u = Mystery(x)\n m = Relu(u)", 17).notices(),
              ElementsAre(Pair(HasSubstr("from Mystery"), 1)));
}

TEST(Onnx, DistrustsAReshapeThatADimensionContradicts) {
  const std::string model =
      model_of("float[seq,4] x, float[4,5] w",
               "to = Constant<value_ints = [7,4]>()\n r = Reshape(x, to)\n y = MatMul(r, w)");
  EXPECT_THAT(summary_of(read_text(model, {}, {{"seq", 7}})), ElementsAre("f32 gemm 7x5x4 NN"));
  EXPECT_THAT(read_text(model, {}, {{"seq", 9}}).notices(),
              ElementsAre(Pair(HasSubstr("from Reshape"), 1)));
}

TEST(Onnx, TrustsARecordedShapeBehindAnUnknownOperator) {
  EXPECT_THAT(summary_of(model_of("float[9] x, float[3,4] w", "m = Mystery(x)\n y = MatMul(m, w)",
                                  17, "float[2,3] m, float[] y")),
              ElementsAre("f32 gemm 2x4x3 NN"));
}

TEST(Onnx, CountsWhatItSkips) {
  const ProblemSet problems =
      read_text(model_of("float[1,2,3,3,3] x, float[2,2,1,1,1] w, double[2,2] d, bool flag", R"(
      a = Conv(x, w)
      b = ConvTranspose(x, w)
      c = MatMul(d, d)
      y = If<then_branch = t () => (double[2,2] r) { r = MatMul(d, d) }>(flag))"));
  EXPECT_THAT(
      problems.notices(),
      ElementsAre(Pair("skipped: 3-D convolution", 1), Pair(HasSubstr("inside a branch"), 1),
                  Pair("skipped: the type double", 1), Pair("skipped: transposed convolution", 1)));
}

TEST(Onnx, RotaryEmbedding) {
  const ProblemSet problems =
      read_text(model_of("float[2,4,7,16] x, float[2,7,64] flat, float[99,8] w, float[99,4] wp, "
                         "float[2,7,8] rows, int64[2,7] p, int64[1] start",
                         R"(
      a = RotaryEmbedding<interleaved = 1, rotary_embedding_dim = 8>(x, wp, wp, p)
      b = RotaryEmbedding<num_heads = 4>(flat, rows, rows)
      c = com.microsoft.RotaryEmbedding(b, start, w, w)
      y = com.microsoft.RotaryEmbedding(a, p, w, w))",
                         23));
  EXPECT_THAT(
      summary_of(problems),
      ElementsAre("f32 rope b2 h4 s7 d8/16 interleaved BHSD PER_TOKEN",
                  "f32 rope b2 h4 s7 d16/16 BSHD GATHERED", "f32 rope b2 h4 s7 d16/16 BSHD START",
                  "f32 rope b2 h4 s7 d16/16 BHSD PER_TOKEN"));
  EXPECT_EQ(problems.entries().at(0).problem.rope().max_positions(), 99);
}

TEST(Onnx, RefusesABrokenModel) {
  const std::string inputs = "float[1,2,4,4] x, float[2,2,1,1] w";
  const std::string whole = model_of(inputs, "y = Conv(x, w)");
  EXPECT_THAT(summary_of(whole.substr(0, whole.size() / 2)), ElementsAre(HasSubstr("cut short")));
  EXPECT_THAT(summary_of(model_of(inputs, "y = Conv<strides = [0,1]>(x, w)")),
              ElementsAre(HasSubstr("conv.stride")));
  EXPECT_THAT(summary_of(model_of(inputs, "c = Conv(x, w)\n c = Identity(c)")),
              ElementsAre(HasSubstr("made twice")));
}

}  // namespace
}  // namespace hone::formats
