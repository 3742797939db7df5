// The steps that follow a reduction. Float parameters are given as their bit patterns.
#pragma once

#include "kernels/device/vector.h"

namespace hone::device {

HONE_FN float clamp(float x, float low, float high) { return at_most(at_least(x, low), high); }
HONE_FN float sigmoid(float x) { return quick_reciprocal(1.F + quick_exp2(x * -1.44269504F)); }
HONE_FN float hard_sigmoid(float x) { return clamp(fmaf(x, 1.F / 6, .5F), 0.F, 1.F); }

// Each step maps the running value x, and t from its tensor if it has one.
struct Unary {
  static constexpr int operand = -1;
};

template <int Operand, u32 Alpha>
struct Add {
  static constexpr int operand = Operand;
  static HONE_FN float of(float x, float t) { return fmaf(t, __uint_as_float(Alpha), x); }
};
template <int Operand>
struct Mul {
  static constexpr int operand = Operand;
  static HONE_FN float of(float x, float t) { return x * t; }
};
template <u32 Alpha>
struct Scale : Unary {
  static HONE_FN float of(float x) { return x * __uint_as_float(Alpha); }
};
template <u32 Alpha>
struct LeakyRelu : Unary {
  static HONE_FN float of(float x) { return x < 0.F ? x * __uint_as_float(Alpha) : x; }
};
template <u32 Bound>
struct AtLeast : Unary {
  static HONE_FN float of(float x) { return at_least(x, __uint_as_float(Bound)); }
};
template <u32 Bound>
struct AtMost : Unary {
  static HONE_FN float of(float x) { return at_most(x, __uint_as_float(Bound)); }
};
struct Silu : Unary {
  static HONE_FN float of(float x) { return x * sigmoid(x); }
};
struct Sigmoid : Unary {
  static HONE_FN float of(float x) { return sigmoid(x); }
};
struct Tanh : Unary {
  static HONE_FN float of(float x) { return tanhf(x); }
};
struct Gelu : Unary {
  // The polynomial is a minimax fit of log2 of the normal distribution's tail on [0, 6]. It keeps
  // the result within 1.2e-7 of the definition, at half the instructions of erff.
  static HONE_FN float of(float x) {
    const float t = at_most(fabsf(x), 6.F);
    constexpr float terms[] = {-7.32383691e-4F, 7.9539679e-3F, -.053205356F,
                               -.458934665F,    -1.15114498F,  -.999999106F};
    float log_tail = 2.90497974e-5F;
    HONE_UNROLL for (const float term : terms) log_tail = fmaf(log_tail, t, term);
    return fmaf(-t, quick_exp2(log_tail), at_least(x, 0.F));
  }
};
struct GeluTanh : Unary {
  // (1 + tanh u) / 2 is the sigmoid of 2u.
  static HONE_FN float of(float x) {
    return x * sigmoid(x * fmaf(x * x, .0713548163F, 1.59576912F));
  }
};
struct HardSwish : Unary {
  static HONE_FN float of(float x) { return x * hard_sigmoid(x); }
};
struct HardSigmoid : Unary {
  static HONE_FN float of(float x) { return hard_sigmoid(x); }
};

template <class... Step>
struct Steps {
  template <class Read>
  static HONE_FN float apply(float x, [[maybe_unused]] Read read) {
    ((x = apply_one<Step>(x, read)), ...);
    return x;
  }

 private:
  template <class One, class Read>
  static HONE_FN float apply_one(float x, Read read) {
    if constexpr (One::operand < 0) {
      return One::of(x);
    } else {
      return One::of(x, read(One::operand));
    }
  }
};

// The buffers behind a kernel's inputs.
template <class Cfg>
struct Destination {
  typename Cfg::Out* output;
  const typename Cfg::Out* operand[Cfg::operands + 1];
  float* scratch;
  u32* state;
};

// N elements of each of the epilogue's biases, or of each of its other tensors. Fetching is apart
// from use so that its latency can hide behind the reduction.
template <class Cfg, int N, bool OfBiases>
struct Fetched {
  Vec<typename Cfg::Out, N> of[Cfg::operands + 1];

  static HONE_FN bool holds(int operand) {
    return ((u64(Cfg::bias_mask) >> operand & 1) != 0) == OfBiases;
  }

  HONE_FN void fetch(const Destination<Cfg>& to, typename Cfg::Index offset, bool valid) {
    HONE_UNROLL for (int i = 0; i < Cfg::operands; ++i) {
      if (holds(i)) of[i] = load<N>(Address<typename Cfg::Out>{to.operand[i] + offset, valid});
    }
  }
};

template <class Cfg, int N>
using Biases = Fetched<Cfg, N, true>;
template <class Cfg, int N>
using Residuals = Fetched<Cfg, N, false>;

// N neighbouring outputs from their sums. They share one bias or have one each.
template <class Cfg, int N, int Channels>
HONE_FN Vec<typename Cfg::Out, N> apply_epilogue(const float* sums,
                                                 const Biases<Cfg, Channels>& biases,
                                                 const Residuals<Cfg, N>& residuals) {
  float values[N];
  HONE_UNROLL for (int i = 0; i < N; ++i) {
    values[i] = Cfg::Epilogue::apply(sums[i], [&](int operand) {
      return biases.holds(operand) ? biases.of[operand][i % Channels] : residuals.of[operand][i];
    });
  }
  return round_to<typename Cfg::Out, N>(values);
}

}  // namespace hone::device
