// What kernels ask of an architecture. nvidia.h, amd.h and emulator.h define what their hardware
// has; the planner's Target keeps kernels from calling the rest.
#pragma once

#include "kernels/device/types.h"

namespace hone::device {

HONE_FN char* shared_memory();

// Reads 2, 4, 8 or 16 aligned bytes of global memory without branching.
template <int Bytes>
HONE_FN Chunk<(Bytes + 3) / 4> load_chunk(const void* pointer, bool valid);
// The same pointer, but the compiler will not fold later offsets into how it was computed.
template <class T>
HONE_FN const T* opaque(const T* pointer);
// Orders this thread's accesses for every block of the device.
HONE_FN void device_fence();

HONE_FN float widen(f16 value);
HONE_FN u32 round_to_tf32(u32 bits);
// Rounds two values to the nearest 16-bit T, `low` into the low half.
template <class T>
HONE_FN u32 narrow(float low, float high);

// Both return NaN if `value` is.
HONE_FN float at_least(float value, float bound);
HONE_FN float at_most(float value, float bound);
// Within two units in the last place.
HONE_FN float quick_exp2(float value);
HONE_FN float quick_reciprocal(float value);

HONE_FN float shuffle_xor(float value, int lane_mask);

// m16n8k8, with the fragments of its TF32 twin.
HONE_FN void mma_sync_f64(double (&sum)[4], const double (&a)[4], const double (&b)[2]);

// Dependent launch. Until it has waited, a kernel writes nothing and reads only constant weights.
HONE_FN void wait_for_predecessor();
HONE_FN void release_successor();

// Global to shared memory, 4, 8 or 16 bytes, bypassing registers.
template <int Bytes>
HONE_FN void copy_async(void* shared, const void* global, bool valid);
HONE_FN void commit_copies();
template <int PendingGroups>
HONE_FN void wait_for_copies();

// A barrier over a cluster that makes its blocks' shared memory visible to each other.
HONE_FN void cluster_sync();
// A barrier that orders no memory: it only keeps a block alive while others may reach into it.
HONE_FN void cluster_linger();
// The same place in the shared memory of the block of this rank.
HONE_FN const float* in_block(const float* shared, int rank);

}  // namespace hone::device
