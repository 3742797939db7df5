// AMD CDNA and RDNA.
#pragma once

#include "kernels/device/arch/portable.h"

namespace hone::device {

HONE_FN char* shared_memory() {
  extern __shared__ __attribute__((aligned(16))) char dynamic_shared[];
  return dynamic_shared;
}

HONE_FN float quick_exp2(float value) { return __builtin_exp2f(value); }
HONE_FN float quick_reciprocal(float value) { return __builtin_amdgcn_rcpf(value); }

HONE_FN float shuffle_xor(float value, int lane_mask) {
  const u32 lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(int(lane ^ lane_mask) * 4,
                                                                __builtin_bit_cast(int, value)));
}

template <class T, int N>
using Native = T __attribute__((ext_vector_type(N)));

// The builtins take bf16 as short.
template <class T, int N>
HONE_FN auto native(const Vec<T, N>& value) {
  if constexpr (same<T, f16>) {
    return __builtin_bit_cast(Native<_Float16, N>, value);
  } else if constexpr (same<T, bf16>) {
    return __builtin_bit_cast(Native<short, N>, value);
  } else {
    return value[0];
  }
}

template <int N, class Instruction>
HONE_FN void accumulate(float (&sum)[N], Instruction instruction) {
  Native<float, N> wide;
  HONE_UNROLL for (int i = 0; i < N; ++i) wide[i] = sum[i];
  wide = instruction(wide);
  HONE_UNROLL for (int i = 0; i < N; ++i) sum[i] = wide[i];
}

template <class T, int N>
HONE_FN void mfma(float (&sum)[4], const Vec<T, N>& a, const Vec<T, N>& b) {
  accumulate(sum, [&](auto c) {
    if constexpr (same<T, f16>) {
      return __builtin_amdgcn_mfma_f32_16x16x16f16(native(a), native(b), c, 0, 0, 0);
    } else if constexpr (same<T, bf16>) {
      return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(native(a), native(b), c, 0, 0, 0);
    } else {
      return __builtin_amdgcn_mfma_f32_16x16x4f32(native(a), native(b), c, 0, 0, 0);
    }
  });
}

// RDNA3 takes 16 elements a lane and RDNA4 takes 8.
template <class T, int N>
HONE_FN void wmma(float (&sum)[8], const Vec<T, N>& a, const Vec<T, N>& b) {
  accumulate(sum, [&](auto c) {
    if constexpr (N == 16 && same<T, f16>) {
      return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(native(a), native(b), c);
    } else if constexpr (N == 16) {
      return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(native(a), native(b), c);
    } else if constexpr (same<T, f16>) {
      return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(native(a), native(b), c);
    } else {
      return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(native(a), native(b), c);
    }
  });
}

}  // namespace hone::device
