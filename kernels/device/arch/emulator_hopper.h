// Hopper on the CPU emulator. Copies and products complete at once, so this checks addressing and
// the counting of barriers, and leaves the ordering of asynchronous work to the tests on a GPU.
#pragma once

#include "kernels/device/arch/emulator.h"
#include "kernels/device/arch/hopper_interface.h"

namespace hone::device {

HONE_FN int wave_index() { return int(threadIdx.x / 32); }
HONE_FN bool elected() { return threadIdx.x % 32 == 0; }

struct PhaseBarrier {
  int bytes;
  short missing;
  unsigned char arrivals, parity;

  HONE_FN void update(int arrived, int more_bytes) {
    missing = short(missing - arrived);
    bytes += more_bytes;
    if (missing != 0 || bytes != 0) return;
    missing = arrivals;
    parity ^= 1;
  }
};

HONE_FN PhaseBarrier& barrier_at(char* shared, u32 address) {
  return *reinterpret_cast<PhaseBarrier*>(shared + address);
}

HONE_FN void barrier_init(u32 barrier, int arrivals) {
  barrier_at(shared_memory(), barrier) = {0, short(arrivals), (unsigned char)arrivals, 0};
}
HONE_FN void barrier_publish() {}
HONE_FN void barrier_wait(u32 barrier, u32 parity) {
  while (barrier_at(shared_memory(), barrier).parity == parity) emulator::yield();
}
HONE_FN void barrier_expect(u32 barrier, int bytes) {
  barrier_at(shared_memory(), barrier).update(1, bytes);
}
template <bool InOtherBlock>
HONE_FN void barrier_arrive(u32 barrier, int rank) {
  char* shared = InOtherBlock ? emulator::cluster_shared_memory(rank) : shared_memory();
  barrier_at(shared, barrier).update(1, 0);
}

HONE_FN u16& swizzled(char* shared, u32 address) {
  return *reinterpret_cast<u16*>(shared + (address ^ (address >> 3 & 0x70)));
}

HONE_FN const emulator::TensorMap& fields(const TensorMap& map) {
  return reinterpret_cast<const emulator::TensorMap&>(map);
}

// Null outside the tensor.
HONE_FN u16* tensor_element(const emulator::TensorMap& map, const int (&at)[4]) {
  char* element = map.base;
  for (int d = 0; d < map.rank; ++d) {
    if (at[d] < 0 || at[d] >= map.extents[d]) return nullptr;
    element += at[d] * (d == 0 ? 2 : map.strides_bytes[d - 1]);
  }
  return reinterpret_cast<u16*>(element);
}

HONE_FN u16* box_element(const emulator::TensorMap& map, int i, int c0, int c1, int c2) {
  const int line = i / map.box[0];
  return tensor_element(map, {c0 + i % map.box[0], c1 + line % map.box[1], c2 + line / map.box[1]});
}

template <bool ToPair, class Source>
HONE_FN void deliver(u32 to, u32 barrier, int count, Source source) {
  for (int rank = 0; rank < (ToPair ? 2 : 1); ++rank) {
    char* shared = ToPair ? emulator::cluster_shared_memory(rank) : shared_memory();
    for (int i = 0; i < count; ++i) {
      const u16* element = source(i);
      swizzled(shared, to + 2 * i) = element == nullptr ? 0 : *element;
    }
    barrier_at(shared, barrier).update(0, -2 * count);
  }
}

HONE_FN void prefetch_map(const TensorMap& /*map*/) {}

template <bool ToPair>
HONE_FN void load_box(u32 to, const TensorMap& map, u32 barrier, int c0, int c1, int c2) {
  const auto& m = fields(map);
  deliver<ToPair>(to, barrier, m.box[0] * m.box[1] * m.box[2],
                  [&](int i) { return box_element(m, i, c0, c1, c2); });
}

template <bool ToPair>
HONE_FN void load_pixels(u32 to, const TensorMap& map, u32 barrier, int channel, int x, int y,
                         int image, int dx, int dy) {
  const auto& m = fields(map);
  const auto steps = [&](int axis, i64 position) {
    return int((position - m.lower_corner[axis]) / m.element_strides[axis + 1]);
  };
  const int across = steps(0, m.extents[1] - 1 + m.upper_corner[0]) + 1;
  const int down = steps(1, m.extents[2] - 1 + m.upper_corner[1]) + 1;
  const int first = steps(1, y) * across + steps(0, x);
  deliver<ToPair>(to, barrier, m.pixels_per_column * m.channels_per_pixel, [&](int i) {
    const int pixel = first + i / m.channels_per_pixel;
    return tensor_element(m, {channel + i % m.channels_per_pixel,
                              m.lower_corner[0] + pixel % across * m.element_strides[1] + dx,
                              m.lower_corner[1] + pixel / across % down * m.element_strides[2] + dy,
                              image + pixel / across / down});
  });
}

HONE_FN void wave_sync() { from_all_lanes(0); }
HONE_FN void hand_to_copy_engine() { wave_sync(); }

HONE_FN void store_box(const TensorMap& map, u32 from, int c0, int c1, int c2) {
  const auto& m = fields(map);
  for (int i = 0; i < m.box[0] * m.box[1] * m.box[2]; ++i) {
    u16* element = box_element(m, i, c0, c1, c2);
    if (element != nullptr) *element = swizzled(shared_memory(), from + 2 * i);
  }
}

template <int Pending>
HONE_FN void wait_for_stores() {}

// The 16 values of k in one row of a described tile.
template <class T, bool AlongK>
HONE_FN void described_row(u32 tile, u32 row, float (&values)[16]) {
  const u64 descriptor = whole_descriptor(tile);
  const auto field = [&](int shift) { return u32(descriptor >> shift & 0x3fff) * 16; };
  char* shared = shared_memory();
  for (u32 k = 0; k < 16; ++k) {
    const u32 offset =
        AlongK ? row / 8 * field(32) + row % 8 * line_bytes + 2 * k
               : row / 64 * field(16) + row % 64 * 2 + k / 8 * field(32) + k % 8 * line_bytes;
    values[k] = Vec<T, 1>{{swizzled(shared, field(0) + offset)}}[0];
  }
}

template <class T, int N, bool LeftAlongK, bool RightAlongK>
HONE_FN void wgmma(float (&sum)[N / 2], u32 left, u32 right) {
  const u32 lane = threadIdx.x % 32;
  float a[2][16];
  float b[16];
  for (u32 i = 0; i < 2; ++i) {
    described_row<T, LeftAlongK>(left, threadIdx.x % 128 / 32 * 16 + lane / 4 + 8 * i, a[i]);
  }
  for (u32 j = 0; j < N / 4; ++j) {
    described_row<T, RightAlongK>(right, j / 2 * 8 + lane % 4 * 2 + j % 2, b);
    for (u32 k = 0; k < 32; ++k) {
      sum[j / 2 * 4 + k / 16 * 2 + j % 2] += a[k / 16][k % 16] * b[k % 16];
    }
  }
}

HONE_FN void wgmma_begin() {}
HONE_FN void wgmma_commit() {}
template <int Pending>
HONE_FN void wgmma_wait() {
  wave_sync();
}
HONE_FN void pin(float& /*sum*/) {}

}  // namespace hone::device
