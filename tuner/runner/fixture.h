// A problem's test data and the answers to it, made once and kept on the device.
#pragma once

#include <string>
#include <vector>

#include "proto/tensors.h"
#include "tuner/runner/workbench.h"

namespace hone::tuner {

// Poison on both sides of every buffer: reading it gives NaN, and writing it is seen.
constexpr int64_t kGuardBytes = 4096;

// Room for a buffer between its guards, even when it is shifted off its alignment.
constexpr int64_t guarded_size(int64_t bytes) {
  return aligned_size(bytes + 2 * kGuardBytes + kBufferAlignment);
}

struct DataSet {
  // Says in a mismatch's detail what the candidate ran on.
  std::string name;
  // Small multiples of a quarter, so that every sum is exact.
  bool exact = false;
  // One input element is NaN, and some positions lie outside the table.
  bool with_nan = false;
  // Added to well-aligned addresses, to leave no more alignment than the problem promises.
  int64_t shift_bytes = 0;
  // In the order of `tensors(problem)`.
  std::vector<std::byte*> inputs;
  device::Bounds bounds{};
};

class Fixture {
 public:
  // Throws gpu::OutOfMemory.
  Fixture(Workbench& bench, v1::Problem problem);

  [[nodiscard]] const v1::Problem& problem() const { return problem_; }
  [[nodiscard]] const std::vector<Tensor>& inputs() const { return inputs_; }
  [[nodiscard]] const Tensor& output() const { return output_; }
  // The first is well-aligned random data, and is also what candidates are timed on.
  [[nodiscard]] const std::vector<DataSet>& data_sets() const { return data_sets_; }

  // False once a kernel has written to any of it.
  [[nodiscard]] bool intact() const { return bench_.checksum(memory_) == checksum_; }

 private:
  void generate(const DataSet& set, uint64_t seed);

  Workbench& bench_;
  v1::Problem problem_;
  std::vector<Tensor> inputs_;
  Tensor output_;
  std::vector<DataSet> data_sets_;
  gpu::Buffer memory_;
  device::u64 checksum_ = 0;
};

}  // namespace hone::tuner
