// NVIDIA from sm_80 on.
#pragma once

#include "kernels/device/vector.h"

namespace hone::device {

HONE_FN char* shared_memory() {
  extern __shared__ __align__(1024) char dynamic_shared[];
  return dynamic_shared;
}

HONE_FN u32 shared_address(const void* pointer) { return u32(__cvta_generic_to_shared(pointer)); }

// Volatile, so that loads stay where they are written: ahead of their first use, and on their own
// side of wait_for_predecessor().
template <int Bytes>
HONE_FN Chunk<(Bytes + 3) / 4> load_chunk(const void* pointer, bool valid) {
  Chunk<(Bytes + 3) / 4> chunk{};
  u32* w = chunk.word;
  if constexpr (Bytes == 2) {
    u16 half = 0;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u16 %0, [%1];}"
                 : "+h"(half)
                 : "l"(pointer), "r"(u32(valid)));
    w[0] = half;
  } else if constexpr (Bytes == 4) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u32 %0, [%1];}"
                 : "+r"(w[0])
                 : "l"(pointer), "r"(u32(valid)));
  } else if constexpr (Bytes == 8) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %3, 0; @p ld.global.v2.u32 {%0,%1}, [%2];}"
                 : "+r"(w[0]), "+r"(w[1])
                 : "l"(pointer), "r"(u32(valid)));
  } else {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.v4.u32 {%0,%1,%2,%3}, [%4];}"
                 : "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3])
                 : "l"(pointer), "r"(u32(valid)));
  }
  return chunk;
}

template <class T>
HONE_FN const T* opaque(const T* pointer) {
  asm("" : "+l"(pointer));
  return pointer;
}

HONE_FN void device_fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

HONE_FN float widen(f16 value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}

template <class T>
HONE_FN u32 narrow(float low, float high) {
  u32 pair;
  if constexpr (same<T, f16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

HONE_FN float at_least(float value, float bound) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(bound));
  return value;
}

HONE_FN float at_most(float value, float bound) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(bound));
  return value;
}

HONE_FN float quick_exp2(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

HONE_FN float quick_reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

HONE_FN float shuffle_xor(float value, int lane_mask) {
  return __shfl_xor_sync(0xffffffffU, value, lane_mask);
}

template <int Bytes>
HONE_FN void copy_async(void* shared, const void* global, bool valid) {
  const u32 to = shared_address(shared);
  const u32 read = valid ? Bytes : 0;
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(global), "r"(read));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(global), "n"(Bytes),
                 "r"(read));
  }
}

HONE_FN void commit_copies() { asm volatile("cp.async.commit_group;"); }

template <int PendingGroups>
HONE_FN void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PendingGroups) : "memory");
}

#if __CUDA_ARCH__ >= 900
HONE_FN void wait_for_predecessor() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
HONE_FN void release_successor() { asm volatile("griddepcontrol.launch_dependents;"); }

HONE_FN void cluster_sync() {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  // A plain release would also wait for global memory, which costs a trip to the L2.
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  cluster_linger();
#else
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
#endif
}

HONE_FN void cluster_linger() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

HONE_FN const float* in_block(const float* shared, int rank) {
  const float* mapped;
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(shared), "r"(rank));
  return mapped;
}
#else
HONE_FN void wait_for_predecessor() {}
HONE_FN void release_successor() {}
// Each block is a cluster of its own.
HONE_FN void cluster_sync() { __syncthreads(); }
HONE_FN void cluster_linger() {}
HONE_FN const float* in_block(const float* shared, int /*rank*/) { return shared; }
#endif

HONE_FN void mma_sync_f64(double (&sum)[4], const double (&a)[4], const double (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}

HONE_FN u32 round_to_tf32(u32 bits) {
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
  return bits;
}

#define HONE_MMA_SYNC(shape, type)                                                      \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type                           \
      ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                      \
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])                          \
      : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(b.word[0]), \
        "r"(b.word[1]))

template <class T, int N>
HONE_FN void mma_sync(float (&sum)[4], const Vec<T, 2 * N>& a, const Vec<T, N>& b) {
  if constexpr (same<T, f16>) {
    HONE_MMA_SYNC("m16n8k16", "f16");
  } else if constexpr (same<T, bf16>) {
    HONE_MMA_SYNC("m16n8k16", "bf16");
  } else {
    HONE_MMA_SYNC("m16n8k8", "tf32");
  }
}

}  // namespace hone::device
