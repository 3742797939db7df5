// `hone run` against the formulas, written plainly.
#include <cmath>
#include <random>

#include "formats/npy.h"
#include "tests/cli/program.h"

namespace hone::cli {
namespace {

class RunCommand : public Program {
 protected:
  // Eighths, which every type holds exactly.
  std::vector<float> input(const std::string& role, const std::vector<int64_t>& shape) {
    size_t size = 1;
    for (const int64_t extent : shape) size *= extent;
    std::vector<float> values(size);
    for (float& value : values) value = static_cast<float>(random_() % 17) / 8 - 1;
    write(role + ".npy", formats::format_npy(shape, values));
    bindings_ += " --in " + role + "=" + role + ".npy";
    return values;
  }

  void expect_output(const std::vector<int64_t>& shape, const std::vector<float>& wanted,
                     float tolerance) {
    const Ended ended = hone("run p --device cpu --out y.npy" + bindings_);
    ASSERT_EQ(ended.code, 0) << ended.err;
    const formats::Array output = formats::parse_npy(read("y.npy"));
    EXPECT_EQ(output.shape, shape);
    EXPECT_THAT(output.reals, testing::Pointwise(testing::FloatNear(tolerance), wanted));
  }

  std::mt19937 random_{5};
  std::string bindings_;
};

TEST_F(RunCommand, ChannelsLastConvolutionTakesLogicalOrder) {
  write(
      "p",
      R"({"dtype":"F16","outputDtype":"F32","conv":{"input":[1,4,5,6],"weight":[6,2,3,2],"stride":[2,1],
                 "padding":[1,0,1,1],"groups":2,"layout":"NHWC"},"epilogue":[{"op":"BIAS"},{"op":"RELU"}]})");
  const auto x = input("input", {1, 4, 5, 6});
  const auto w = input("weight", {6, 2, 3, 2});
  std::vector<float> wanted;
  const auto bias = input("operand0", {6});
  for (int i = 0; i < 6 * 3 * 6; ++i) {
    const int k = i / 18;
    float sum = bias[k];
    for (int tap = 0; tap < 12; ++tap) {
      const int channel = k / 3 * 2 + tap / 6;
      const int row = i / 6 % 3 * 2 - 1 + tap / 2 % 3;
      const int column = i % 6 + tap % 2;
      if (row >= 0 && row < 5 && column < 6)
        sum += x[(channel * 5 + row) * 6 + column] * w[k * 12 + tap];
    }
    wanted.push_back(std::max(sum, 0.0F));
  }
  ASSERT_EQ(tune("p").code, 0);
  expect_output({1, 6, 3, 6}, wanted, 1e-5F);
}

TEST_F(RunCommand, PaddedGemmTakesUnpaddedArraysAndIsTunedOnAMiss) {
  write("p", R"({"dtype":"F32","gemm":{"m":3,"n":5,"k":7,"transB":true,"lda":9,"ldc":8},
                 "epilogue":[{"op":"ADD","alpha":2},{"op":"TANH"}]})");
  const auto a = input("input", {3, 7});
  const auto b = input("weight", {5, 7});
  std::vector<float> wanted = input("operand0", {3, 5});
  for (int i = 0; i < 15; ++i) {
    float sum = 2 * wanted[i];
    for (int k = 0; k < 7; ++k) sum += a[i / 5 * 7 + k] * b[i % 5 * 7 + k];
    wanted[i] = std::tanh(sum);
  }
  expect_output({3, 5}, wanted, 1e-5F);
}

TEST_F(RunCommand, RopeStartsEachBatchItemAtItsOwnOffset) {
  write(
      "p",
      R"({"dtype":"F32","rope":{"batch":2,"heads":2,"seq":3,"headDim":6,"rotaryDim":4,"maxPositions":9,"positions":"START"}})");
  const auto x = input("input", {2, 2, 3, 6});
  const auto cos = input("cos", {9, 2});
  const auto sin = input("sin", {9, 2});
  const std::vector<int64_t> starts{5, 1};
  std::string positions = formats::format_npy({2}, {});
  positions.replace(positions.find("<f4"), 3, "<i8");
  write("at.npy",
        positions.append(reinterpret_cast<const char*>(starts.data()), 2 * sizeof(int64_t)));
  bindings_ += " --in positions=at.npy";
  std::vector<float> wanted = x;
  for (int head_row = 0; head_row < 12; ++head_row) {
    for (int pair = 0; pair < 2; ++pair) {
      const int64_t angle = (starts[head_row / 6] + head_row % 3) * 2 + pair;
      const int at = head_row * 6 + pair;
      wanted[at] = x[at] * cos[angle] - x[at + 2] * sin[angle];
      wanted[at + 2] = x[at + 2] * cos[angle] + x[at] * sin[angle];
    }
  }
  ASSERT_EQ(tune("p").code, 0);
  expect_output({2, 2, 3, 6}, wanted, 1e-5F);
}

TEST_F(RunCommand, RefusesArraysThatDoNotFit) {
  input("a", {3, 16});
  input("b", {8, 16});
  const std::pair<std::string, std::string> cases[] = {
      {"g.jsonl --in input=a.npy", "--in weight=FILE is missing"},
      {"g.jsonl --in input=a.npy weight=b.npy", "has the shape (8, 16), not (16, 8)"},
      {"g.jsonl --in bias=a.npy", "takes input, weight"},
      {"g.jsonl --in input=h.jsonl", "not a .npy file"},
      {"g.jsonl h.jsonl", "one problem, not 2"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Ended ended = hone("run --device cpu --out y.npy " + arguments);
    EXPECT_EQ(ended.code, 2);
    EXPECT_THAT(ended.err, HasSubstr(cause));
  }
  EXPECT_FALSE(exists(folder_ / "y.npy"));
}

}  // namespace
}  // namespace hone::cli
