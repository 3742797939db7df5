// Packs buffers into one allocation, so that those never live at once share memory.
#pragma once

#include <cstdint>
#include <vector>

namespace hone::tuner {

// Every offset is a multiple of this, as any allocator's pointers are.
constexpr int64_t kBufferAlignment = 256;

constexpr int64_t aligned_size(int64_t bytes) {
  return (bytes + kBufferAlignment - 1) / kBufferAlignment * kBufferAlignment;
}

struct LiveBuffer {
  int64_t bytes = 0;
  // The first and the last step that needs it.
  int first = 0, last = 0;
};

struct Colouring {
  // In the order of the buffers.
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

Colouring colour(const std::vector<LiveBuffer>& buffers);

}  // namespace hone::tuner
