// What the emulator and a compiled kernel share. This text is also the start of every kernel's
// source, so it includes nothing.
#pragma once

namespace hone::emulator {

// NOLINTBEGIN(modernize-avoid-c-arrays)

struct Index {
  unsigned x, y, z;
};

// Stands in for CUtensorMap. Dimensions are innermost first.
struct alignas(64) TensorMap {
  char* base;
  long long extents[5];
  long long strides_bytes[4];
  short box[5];
  char element_strides[5];
  signed char lower_corner[2], upper_corner[2];
  char rank, element_bytes;
  short swizzle_bytes, channels_per_pixel, pixels_per_column;
};
static_assert(sizeof(TensorMap) == 128);

// One a module, under the name "hone_context". The scheduler keeps it current as it switches.
struct Context {
  Index thread, block, block_extents, grid_extents;
  char* shared;

  void* scheduler;
  void (*sync_block)(void* scheduler);
  void (*sync_cluster)(void* scheduler);
  void (*barrier)(void* scheduler, int id, int threads);
  const char* (*wave_gather)(void* scheduler, const void* mine, int bytes);
  char* (*cluster_shared)(void* scheduler, int rank);
  void (*yield)(void* scheduler);
};

constexpr int max_parameters = 32;

// One a kernel, under the name "hone_entry_NAME".
struct Entry {
  void (*invoke)(void** arguments);
  int max_threads;
  int parameters;
  int parameter_bytes[max_parameters];
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace hone::emulator
