// Scalar types and small helpers. Kernel headers include nothing from outside this folder tree,
// which keeps them quick to compile and the same under hipRTC, NVRTC and the emulator.
#pragma once

#define HONE_FN __device__ __forceinline__
#define HONE_UNROLL _Pragma("unroll")
#define HONE_NO_UNROLL _Pragma("unroll 1")
// For a main loop, which the planner may ask to have unrolled.
#define HONE_UNROLL_ROUNDS _Pragma("unroll Cfg::unrolled_rounds")

namespace hone::device {

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;

template <class T>
constexpr int bytes_of = sizeof(T);

HONE_FN constexpr int lesser(int a, int b) { return a < b ? a : b; }
HONE_FN constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

// Whether 0 <= index < extent, in one comparison.
HONE_FN bool within(int index, int extent) { return u32(index) < u32(extent); }

// Takes the fastest-varying coordinate off a linear index. Unsigned division by a constant is the
// cheaper kind.
template <class Unsigned>
HONE_FN int peel(Unsigned& index, u32 extent) {
  const int coordinate = int(index % extent);
  index /= extent;
  return coordinate;
}

// Where to read in global memory, and whether to: a read that is not `valid` gives zeros.
template <class T>
struct Address {
  const T* pointer;
  bool valid;
};

// Memory that moves in one instruction.
template <int Words>
struct alignas(4 * Words) Chunk {
  u32 word[Words];
};

}  // namespace hone::device
