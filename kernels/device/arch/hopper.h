// Hopper (sm_90a).
#pragma once

#include "kernels/device/arch/hopper_interface.h"
#include "kernels/device/arch/nvidia.h"

namespace hone::device {

HONE_FN int wave_index() { return __shfl_sync(0xffffffffU, int(threadIdx.x / 32), 0); }

HONE_FN bool elected() {
  u32 chosen;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(chosen));
  return chosen != 0;
}

HONE_FN void barrier_init(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

HONE_FN void barrier_publish() {
  asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
}

HONE_FN void barrier_wait(u32 barrier, u32 parity) {
  asm volatile(
      "{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra "
      "again;}" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

HONE_FN void barrier_expect(u32 barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

template <bool InOtherBlock>
HONE_FN void barrier_arrive(u32 barrier, int rank) {
  if constexpr (InOtherBlock) {
    asm volatile(
        "{.reg .b32 far; mapa.shared::cluster.u32 far, %0, %1; "
        "mbarrier.arrive.shared::cluster.b64 _, [far];}" ::"r"(barrier),
        "r"(rank)
        : "memory");
  } else {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
  }
}

HONE_FN void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

#define HONE_LOAD_BOX(multicast, mask)                                                        \
  asm volatile(                                                                               \
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" multicast \
      " [%0], [%1, {%3,%4,%5}], [%2]" mask ";" ::"r"(to),                                     \
      "l"(&map), "r"(barrier), "r"(c0), "r"(c1), "r"(c2), "h"(u16(3))                         \
      : "memory")

template <bool ToPair>
HONE_FN void load_box(u32 to, const TensorMap& map, u32 barrier, int c0, int c1, int c2) {
  if constexpr (ToPair) {
    HONE_LOAD_BOX(".multicast::cluster", ", %6");
  } else {
    HONE_LOAD_BOX("", "");
  }
}

#define HONE_LOAD_PIXELS(multicast, mask)                                               \
  asm volatile(                                                                         \
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::"   \
      "bytes" multicast " [%0], [%1, {%3,%4,%5,%6}], [%2], {%7,%8}" mask ";" ::"r"(to), \
      "l"(&map), "r"(barrier), "r"(channel), "r"(x), "r"(y), "r"(image), "h"(u16(dx)),  \
      "h"(u16(dy)), "h"(u16(3))                                                         \
      : "memory")

template <bool ToPair>
HONE_FN void load_pixels(u32 to, const TensorMap& map, u32 barrier, int channel, int x, int y,
                         int image, int dx, int dy) {
  if constexpr (ToPair) {
    HONE_LOAD_PIXELS(".multicast::cluster", ", %9");
  } else {
    HONE_LOAD_PIXELS("", "");
  }
}

HONE_FN void wave_sync() { __syncwarp(); }

HONE_FN void hand_to_copy_engine() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  wave_sync();
}

HONE_FN void store_box(const TensorMap& map, u32 from, int c0, int c1, int c2) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2,%3,%4}], [%1]; "
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(from), "r"(c0), "r"(c1), "r"(c2)
      : "memory");
}

template <int Pending>
HONE_FN void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

HONE_FN void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
HONE_FN void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
HONE_FN void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

HONE_FN void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }

// wgmma names every register of the sums, so each width needs its own text. The descriptors are
// bound as outputs only to give them the first two numbers.
// clang-format off
#define HONE_FOUR(i) "+f"(sum[i]), "+f"(sum[(i) + 1]), "+f"(sum[(i) + 2]), "+f"(sum[(i) + 3])
#define HONE_EIGHT(i) HONE_FOUR(i), HONE_FOUR((i) + 4)
#define HONE_SUMS_8 "%2,%3,%4,%5"
#define HONE_SUMS_16 HONE_SUMS_8 ",%6,%7,%8,%9"
#define HONE_SUMS_32 HONE_SUMS_16 ",%10,%11,%12,%13,%14,%15,%16,%17"
#define HONE_SUMS_48 HONE_SUMS_32 ",%18,%19,%20,%21,%22,%23,%24,%25"
#define HONE_SUMS_64 HONE_SUMS_48 ",%26,%27,%28,%29,%30,%31,%32,%33"
#define HONE_SUMS_80 HONE_SUMS_64 ",%34,%35,%36,%37,%38,%39,%40,%41"
#define HONE_SUMS_96 HONE_SUMS_80 ",%42,%43,%44,%45,%46,%47,%48,%49"
#define HONE_SUMS_112 HONE_SUMS_96 ",%50,%51,%52,%53,%54,%55,%56,%57"
#define HONE_SUMS_128 HONE_SUMS_112 ",%58,%59,%60,%61,%62,%63,%64,%65"
#define HONE_SUMS_144 HONE_SUMS_128 ",%66,%67,%68,%69,%70,%71,%72,%73"
#define HONE_SUMS_160 HONE_SUMS_144 ",%74,%75,%76,%77,%78,%79,%80,%81"
#define HONE_SUMS_192 HONE_SUMS_160 ",%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,%96,%97"
#define HONE_SUMS_224 HONE_SUMS_192 ",%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111,%112,%113"
#define HONE_SUMS_256 HONE_SUMS_224 ",%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127,%128,%129"
#define HONE_BIND_8 HONE_FOUR(0)
#define HONE_BIND_16 HONE_BIND_8, HONE_FOUR(4)
#define HONE_BIND_32 HONE_BIND_16, HONE_EIGHT(8)
#define HONE_BIND_48 HONE_BIND_32, HONE_EIGHT(16)
#define HONE_BIND_64 HONE_BIND_48, HONE_EIGHT(24)
#define HONE_BIND_80 HONE_BIND_64, HONE_EIGHT(32)
#define HONE_BIND_96 HONE_BIND_80, HONE_EIGHT(40)
#define HONE_BIND_112 HONE_BIND_96, HONE_EIGHT(48)
#define HONE_BIND_128 HONE_BIND_112, HONE_EIGHT(56)
#define HONE_BIND_144 HONE_BIND_128, HONE_EIGHT(64)
#define HONE_BIND_160 HONE_BIND_144, HONE_EIGHT(72)
#define HONE_BIND_192 HONE_BIND_160, HONE_EIGHT(80), HONE_EIGHT(88)
#define HONE_BIND_224 HONE_BIND_192, HONE_EIGHT(96), HONE_EIGHT(104)
#define HONE_BIND_256 HONE_BIND_224, HONE_EIGHT(112), HONE_EIGHT(120)
#define HONE_WGMMA(n, type, transposes)                                                \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type         \
               " {" HONE_SUMS_##n "}, %0, %1, 1, 1, 1, " transposes ";"                \
               : "+l"(left), "+l"(right), HONE_BIND_##n                                \
               : "n"(int(!LeftAlongK)), "n"(int(!RightAlongK)))
#define HONE_WGMMA_IF(n, transposes)                                                   \
  if constexpr (N == (n) && same<T, f16>) HONE_WGMMA(n, "f16", transposes);            \
  if constexpr (N == (n) && same<T, bf16>) HONE_WGMMA(n, "bf16", transposes);

template <class T, int N, bool LeftAlongK, bool RightAlongK>
HONE_FN void wgmma(float (&sum)[N / 2], u32 left_tile, u32 right_tile) {
  u64 left = whole_descriptor(left_tile);
  u64 right = whole_descriptor(right_tile);
  HONE_WGMMA_IF(8, "%6, %7")
  HONE_WGMMA_IF(16, "%10, %11")
  HONE_WGMMA_IF(32, "%18, %19")
  HONE_WGMMA_IF(48, "%26, %27")
  HONE_WGMMA_IF(64, "%34, %35")
  HONE_WGMMA_IF(80, "%42, %43")
  HONE_WGMMA_IF(96, "%50, %51")
  HONE_WGMMA_IF(112, "%58, %59")
  HONE_WGMMA_IF(128, "%66, %67")
  HONE_WGMMA_IF(144, "%74, %75")
  HONE_WGMMA_IF(160, "%82, %83")
  HONE_WGMMA_IF(192, "%98, %99")
  HONE_WGMMA_IF(224, "%114, %115")
  HONE_WGMMA_IF(256, "%130, %131")
}
// clang-format on

}  // namespace hone::device
