#include "tests/kernels/problems.h"

#include <cstdlib>
#include <fstream>

#include "proto/json.h"
#include "proto/problem.h"

namespace hone::test {
namespace {

int from_environment(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoi(value);
}

class Dice {
 public:
  Dice(Random& random, int scale) : random_(random), scale_(scale), aligned_(one_in(2)) {}

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool one_in(int n) { return between(1, n) == 1; }
  int among(std::initializer_list<int> values) {
    return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
  }
  int extent(int most) { return between(1, most * scale_); }
  // One that vectors run along.
  int run(int most) {
    const int multiple = aligned_ ? 8 : among({1, 1, 2, 4});
    return multiple * between(1, std::max(1, most * scale_ / multiple));
  }
  int gap() { return one_in(3) ? between(1, 3) * (aligned_ ? 8 : 1) : 0; }
  [[nodiscard]] bool aligned() const { return aligned_; }

 private:
  Random& random_;
  int scale_;
  bool aligned_;
};

void draw_conv(Dice& dice, Kind kind, v1::Conv& conv) {
  const bool last = !dice.one_in(3);
  const bool depthwise = kind == Kind::kDepthwise;
  const bool plain = kind == Kind::kPointwise && !dice.one_in(3);
  conv.set_layout(last ? v1::Conv::NHWC : v1::Conv::NCHW);
  const int groups = depthwise ? dice.run(24) : kind == Kind::kDense ? dice.among({1, 1, 1, 3}) : 1;
  const int channels = depthwise ? 1 : kind == Kind::kPointwise ? dice.run(200) : dice.run(24);
  conv.set_groups(groups);
  conv.add_input(dice.between(1, 3));
  conv.add_input(groups * channels);
  conv.add_weight(groups * (depthwise ? dice.among({1, 1, 1, 2, 3}) : dice.run(72 / groups)));
  conv.add_weight(channels);
  for (int side = 0; side < 4; ++side) conv.add_padding(plain ? 0 : dice.between(0, 3));
  for (int axis = 0; axis < 2; ++axis) {
    const int taps = kind == Kind::kPointwise ? 1
                     : depthwise              ? dice.among({1, 2, 3, 3, 5, 7, 11})
                                              : dice.between(1, 4);
    conv.add_weight(taps);
    conv.add_stride(plain ? 1 : dice.among({1, 1, 2, 3}));
    conv.add_dilation(dice.among({1, 1, 1, 2}));
    const int least =
        (taps - 1) * conv.dilation(axis) + 1 - conv.padding(axis) - conv.padding(axis + 2);
    conv.add_input(
        std::max(least, axis == 1 && !last ? dice.run(24) : dice.extent(depthwise ? 20 : 10)));
  }
}

void draw_gemm(Dice& dice, v1::Gemm& gemm) {
  const bool skinny = dice.one_in(3);
  gemm.set_trans_a(dice.one_in(3));
  gemm.set_trans_b(dice.one_in(2));
  gemm.set_m(skinny ? dice.between(1, 9) : dice.run(140));
  gemm.set_n(dice.run(140));
  gemm.set_k(dice.run(skinny ? 1500 : 300));
  gemm.set_lda((gemm.trans_a() ? gemm.m() : gemm.k()) + dice.gap());
  gemm.set_ldb((gemm.trans_b() ? gemm.k() : gemm.n()) + dice.gap());
  gemm.set_ldc(gemm.n() + dice.gap());
  gemm.set_batch(dice.among({1, 1, 1, 2, 3}));
  if (dice.one_in(4)) gemm.set_stride_a(0);
  if (dice.one_in(4)) gemm.set_stride_b(0);
  if (dice.one_in(3)) gemm.set_stride_c(gemm.m() * gemm.ldc() + dice.gap());
}

void draw_rope(Dice& dice, v1::Rope& rope) {
  rope.set_batch(dice.between(1, 3));
  rope.set_heads(dice.extent(8));
  rope.set_seq(dice.extent(9));
  rope.set_rotary_dim(2 * dice.run(32));
  rope.set_head_dim(rope.rotary_dim() + dice.gap() * dice.between(1, 2));
  rope.set_max_positions(rope.seq() + dice.extent(40));
  rope.set_interleaved(dice.one_in(2));
  rope.set_layout(dice.one_in(2) ? v1::Rope::BHSD : v1::Rope::BSHD);
  rope.set_positions(static_cast<v1::Rope::Positions>(dice.between(1, 3)));
}

void draw_epilogue(Dice& dice, v1::Problem& problem) {
  using Step = v1::EpilogueStep;
  for (int steps = dice.between(0, 3); steps > 0; --steps) {
    Step& step = *problem.add_epilogue();
    step.set_op(static_cast<Step::Op>(dice.between(1, dice.one_in(2) ? Step::MUL : Step::Op_MAX)));
    if (step.op() == Step::ADD || step.op() == Step::SCALE || step.op() == Step::LEAKY_RELU) {
      step.set_alpha(static_cast<float>(dice.between(1, 8)) / 4);
    }
    if (step.op() == Step::CLIP) {
      step.set_min(-2);
      if (dice.one_in(2)) step.set_max(3);
    }
  }
}

}  // namespace

v1::Problem problem_from(const std::string& json) {
  return canonical(from_json<v1::Problem>(json));
}

std::vector<v1::Problem> problems_in(const std::string& path) {
  std::vector<v1::Problem> problems;
  std::ifstream file(HONE_SOURCE_DIR "/" + path);
  for (std::string line; std::getline(file, line);) problems.push_back(problem_from(line));
  if (problems.empty()) throw std::invalid_argument("no problems in " + path);
  return problems;
}

v1::Problem random_problem(Random& random, Kind kind, int scale) {
  Dice dice(random, scale);
  v1::Problem problem;
  problem.set_dtype(static_cast<v1::DataType>(dice.among({v1::F32, v1::F16, v1::F16, v1::BF16})));
  if (kind == Kind::kRope) {
    draw_rope(dice, *problem.mutable_rope());
  } else {
    kind == Kind::kGemm ? draw_gemm(dice, *problem.mutable_gemm())
                        : draw_conv(dice, kind, *problem.mutable_conv());
    draw_epilogue(dice, problem);
  }
  if (dice.one_in(6)) problem.set_output_dtype(static_cast<v1::DataType>(dice.between(1, 3)));
  if (!dice.aligned()) problem.set_alignment_bytes(dice.among({4, 8, 16, 16}));
  problem.set_constant_weights(dice.one_in(2));
  problem.set_allow_tf32(dice.one_in(3));
  problem.set_allow_atomics(dice.one_in(3));
  return canonical(problem);
}

int sweep_factor() { return from_environment("HONE_SWEEP", 1); }

Random seeded(uint64_t stream) { return Random(stream + 1000 * from_environment("HONE_SEED", 0)); }

}  // namespace hone::test
