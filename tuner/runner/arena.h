#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "gpu/device.h"
#include "tuner/runner/colouring.h"

namespace hone::tuner {

// The one allocation behind every candidate's output, workspace and copies of the weights.
class Arena {
 public:
  explicit Arena(gpu::Device device) : device_(std::move(device)) {}

  // The addresses hold until the next call. Allocates only to grow; throws gpu::OutOfMemory.
  std::vector<std::byte*> place(const std::vector<LiveBuffer>& buffers) {
    const Colouring colouring = colour(buffers);
    if (std::cmp_greater(colouring.bytes, memory_.size())) {
      memory_ = {};
      memory_ = gpu::Buffer(device_, (colouring.bytes / kGrowthBytes + 1) * kGrowthBytes);
    }
    std::vector<std::byte*> addresses;
    addresses.reserve(buffers.size());
    for (const int64_t offset : colouring.offsets) addresses.push_back(memory_.data() + offset);
    return addresses;
  }

  // Gives back what a large problem needed.
  void shrink() {
    if (memory_.size() > kGrowthBytes) memory_ = {};
  }

 private:
  static constexpr int64_t kGrowthBytes = 64 << 20;

  gpu::Device device_;
  gpu::Buffer memory_;
};

}  // namespace hone::tuner
