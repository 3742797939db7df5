// What gemm_wgmma asks of Hopper: barriers in shared memory, the tensor copy engine and wgmma.
// Addresses of type u32 are in the block's shared memory. hopper.h and emulator_hopper.h define it.
#pragma once

#include "kernels/device/vector.h"

namespace hone::device {

struct alignas(64) TensorMap {
  u64 opaque[16];
};

// One row of a tile in shared memory: 64 elements under the 128-byte swizzle.
constexpr int line_bytes = 128;
constexpr int line_elements = 64;

// The thread's wave, in a way that tells the compiler that all of its lanes agree.
HONE_FN int wave_index();
// True in one lane of a whole wave, always the same.
HONE_FN bool elected();

HONE_FN void barrier_init(u32 barrier, int arrivals);
// Makes initialised barriers visible to the copy engine and the cluster.
HONE_FN void barrier_publish();
HONE_FN void barrier_wait(u32 barrier, u32 parity);
// Arrives, and has the phase last until this many bytes have landed.
HONE_FN void barrier_expect(u32 barrier, int bytes);
template <bool InOtherBlock>
HONE_FN void barrier_arrive(u32 barrier, int rank);

// `ToPair` lands the box, and signals the barrier, in both blocks of a cluster of two.
HONE_FN void prefetch_map(const TensorMap& map);
template <bool ToPair>
HONE_FN void load_box(u32 to, const TensorMap& map, u32 barrier, int c0, int c1, int c2);
// Pixels from (x, y) of this image on, each displaced by (dx, dy).
template <bool ToPair>
HONE_FN void load_pixels(u32 to, const TensorMap& map, u32 barrier, int channel, int x, int y,
                         int image, int dx, int dy);

// Makes the wave's writes to shared memory visible to the copy engine.
HONE_FN void hand_to_copy_engine();
HONE_FN void store_box(const TensorMap& map, u32 from, int c0, int c1, int c2);
// Until no more than this many of the thread's stores have still to read shared memory.
template <int Pending>
HONE_FN void wait_for_stores();
HONE_FN void wave_sync();

// 64 x N x 16 over four waves. An operand is stored along k or else along its rows.
template <class T, int N, bool LeftAlongK, bool RightAlongK>
HONE_FN void wgmma(float (&sum)[N / 2], u32 left, u32 right);
HONE_FN void wgmma_begin();
HONE_FN void wgmma_commit();
template <int Pending>
HONE_FN void wgmma_wait();
// Keeps the compiler from moving uses of a sum across the calls above.
HONE_FN void pin(float& sum);

// wgmma is told of a tile by a descriptor. Its low half has the address, in units of 16 bytes, and
// says that along the rows the next 64 are a square box further on.
HONE_FN u32 describe_tile(u32 address) {
  constexpr u32 next_box = line_elements * line_bytes / 16;
  return next_box << 16 | (address & 0x3ffffU) / 16;
}

HONE_FN u64 whole_descriptor(u32 low_half) {
  constexpr u64 swizzle_128 = 1;
  constexpr u64 eight_lines = 8 * line_bytes / 16;
  return swizzle_128 << 62 | eight_lines << 32 | low_half;
}

}  // namespace hone::device
