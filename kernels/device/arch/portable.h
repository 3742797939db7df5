// The parts of the interface that AMD and the emulator both get from plain C++.
#pragma once

#include "kernels/device/vector.h"

namespace hone::device {

template <int Bytes>
HONE_FN Chunk<(Bytes + 3) / 4> load_chunk(const void* pointer, bool valid) {
  Chunk<(Bytes + 3) / 4> chunk{};
  if constexpr (Bytes == 2) {
    if (valid) chunk.word[0] = *static_cast<const u16*>(pointer);
  } else {
    if (valid) chunk = *static_cast<const Chunk<Bytes / 4>*>(pointer);
  }
  return chunk;
}

// On AMD this also writes back and invalidates the L2 of a chiplet, which the others do not see.
HONE_FN void device_fence() { __threadfence(); }

HONE_FN float widen(f16 value) { return float(__builtin_bit_cast(_Float16, value.bits)); }

template <class T>
HONE_FN u32 narrow_one(float value) {
  if constexpr (same<T, f16>) return __builtin_bit_cast(u16, _Float16(value));
  const u32 bits = __float_as_uint(value);
  // Rounding a NaN's payload could carry it into infinity.
  return __builtin_isnan(value) ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16;
}

template <class T>
HONE_FN u32 narrow(float low, float high) {
  return narrow_one<T>(low) | narrow_one<T>(high) << 16;
}

HONE_FN float at_least(float value, float bound) { return value < bound ? bound : value; }
HONE_FN float at_most(float value, float bound) { return value > bound ? bound : value; }

template <class T>
HONE_FN const T* opaque(const T* pointer) {
  return pointer;
}

HONE_FN void wait_for_predecessor() {}
HONE_FN void release_successor() {}
HONE_FN void commit_copies() {}
template <int PendingGroups>
HONE_FN void wait_for_copies() {}

}  // namespace hone::device
