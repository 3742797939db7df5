// The CPU emulator. Matrix instructions are modelled on the vendors' tables of where each element
// lives, so that the tiles built on them are checked against something other than themselves.
#pragma once

#include "kernels/device/arch/portable.h"

namespace hone::device {

HONE_FN char* shared_memory() { return emulator::shared_memory(); }

HONE_FN u32 shared_address(const void* pointer) {
  return u32(static_cast<const char*>(pointer) - shared_memory());
}

HONE_FN float quick_exp2(float value) { return exp2f(value); }
HONE_FN float quick_reciprocal(float value) { return 1.F / value; }

// What every lane of the wave passed, by lane.
template <class T>
HONE_FN const T* from_all_lanes(const T& mine) {
  return reinterpret_cast<const T*>(emulator::wave_gather(&mine, sizeof(T)));
}

HONE_FN float shuffle_xor(float value, int lane_mask) {
  struct Offer {
    float value;
    u32 thread;
  };
  const Offer* offers = from_all_lanes(Offer{value, threadIdx.x});
  return offers[(threadIdx.x - offers[0].thread) ^ lane_mask].value;
}

template <int Bytes>
HONE_FN void copy_async(void* shared, const void* global, bool valid) {
  *static_cast<Chunk<Bytes / 4>*>(shared) = load_chunk<Bytes>(global, valid);
}

HONE_FN void cluster_sync() { emulator::cluster_sync(); }
HONE_FN void cluster_linger() { emulator::cluster_sync(); }

HONE_FN const float* in_block(const float* shared, int rank) {
  return reinterpret_cast<const float*>(emulator::cluster_shared_memory(rank) +
                                        shared_address(shared));
}

HONE_FN u32 round_to_tf32(u32 bits) {
  return __builtin_isnan(__uint_as_float(bits)) ? 0x7fc00000U : (bits + 0x1000U) & ~0x1fffU;
}

// One lane's operands, widened once instead of once a product.
template <int A, int B>
struct Fragments {
  float a[A];
  float b[B];
};

template <class T, int A, int B>
HONE_FN const Fragments<A, B>* share_fragments(const Vec<T, A>& a, const Vec<T, B>& b) {
  Fragments<A, B> mine;
  for (int i = 0; i < A; ++i) mine.a[i] = a[i];
  for (int i = 0; i < B; ++i) mine.b[i] = b[i];
  return from_all_lanes(mine);
}

// m16n8k16, or m16n8k8 for TF32.
template <class Sum, class T, int N>
HONE_FN void mma_sync(Sum (&sum)[4], const Vec<T, 2 * N>& a, const Vec<T, N>& b) {
  const auto* lanes = share_fragments(a, b);
  const int lane = int(threadIdx.x % 32);
  constexpr int in_word = N / 2;
  for (int e = 0; e < 4; ++e) {
    const int i = lane / 4 + e / 2 * 8;
    const int j = lane % 4 * 2 + e % 2;
    for (int k = 0; k < 4 * N; ++k) {
      const int holder = k / in_word % 4;
      const int half = k / (2 * N);
      sum[e] += Sum(lanes[i % 8 * 4 + holder].a[(half * 2 + i / 8) * in_word + k % in_word]) *
                lanes[j * 4 + holder].b[half * in_word + k % in_word];
    }
  }
}

// Its operands are only ever widened f32.
HONE_FN void mma_sync_f64(double (&sum)[4], const double (&a)[4], const double (&b)[2]) {
  const float narrow[] = {float(a[0]), float(a[1]), float(a[2]),
                          float(a[3]), float(b[0]), float(b[1])};
  mma_sync(sum, round_to<float, 4>(narrow), round_to<float, 2>(narrow + 4));
}

// 16x16x16, or 16x16x4 for f32.
template <class T, int N>
HONE_FN void mfma(float (&sum)[4], const Vec<T, N>& a, const Vec<T, N>& b) {
  const auto* lanes = share_fragments(a, b);
  const int lane = int(threadIdx.x % 64);
  for (int e = 0; e < 4; ++e) {
    const int i = lane / 16 * 4 + e;
    for (int k = 0; k < 4 * N; ++k) {
      sum[e] += lanes[k / N * 16 + i].a[k % N] * lanes[k / N * 16 + lane % 16].b[k % N];
    }
  }
}

// 16x16x16. On RDNA3 (N = 16) each half of the wave reads its own copy of the operands.
template <class T, int N>
HONE_FN void wmma(float (&sum)[8], const Vec<T, N>& a, const Vec<T, N>& b) {
  const auto* lanes = share_fragments(a, b);
  const int half = int(threadIdx.x % 32 / 16);
  const int j = int(threadIdx.x % 16);
  for (int e = 0; e < 8; ++e) {
    const int i = N == 16 ? 2 * e + half : 8 * half + e;
    for (int k = 0; k < 16; ++k) {
      const int first = 16 * (N == 16 ? half : k / 4 % 2);
      const int element = N == 16 ? k : k / 8 * 4 + k % 4;
      sum[e] += lanes[first + i].a[element] * lanes[first + j].b[element];
    }
  }
}

}  // namespace hone::device
