// An open device with the tuner's own kernels loaded.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "gpu/device.h"
#include "hone/v1/problem.pb.h"
#include "tuner/device/arguments.h"
#include "tuner/runner/arena.h"

namespace hone::tuner {

// The tuner's kernels, in units of about equal compile time: a first tuning waits for them.
std::vector<std::string> workbench_sources();

inline device::Type device_type(v1::DataType type) {
  return type == v1::F16 ? device::Type::f16
                         : (type == v1::BF16 ? device::Type::bf16 : device::Type::f32);
}

// An odd last byte is rounded up.
inline device::Band band_of(std::byte* data, int64_t bytes, device::u16 value) {
  return {reinterpret_cast<device::u16*>(data), (bytes + 1) / 2, value};
}

device::u64 checksum_of(const device::Findings& findings);

// Everything is queued on one stream. Calls that return findings wait for it.
class Workbench {
 public:
  // Takes `workbench_sources`, compiled.
  Workbench(const gpu::Device& device, const std::vector<std::string>& code_objects);

  [[nodiscard]] const gpu::Device& device() const { return device_; }
  [[nodiscard]] const gpu::Stream& stream() const { return stream_; }
  [[nodiscard]] Arena& arena() { return arena_; }
  [[nodiscard]] bool emulated() const {
    return device_.info().kind.vendor() == v1::Device::EMULATOR;
  }

  void fill(device::Fill fill);
  void paint(const std::vector<device::Band>& bands);
  void compute(device::Product product);
  void compute(device::Rotation rotation);

  // The findings on the output, then those on each band.
  std::vector<device::Findings> judge(device::Compare compare,
                                      const std::vector<device::Band>& bands = {});
  device::u64 checksum(const gpu::Buffer& buffer);
  // Reads the buffer and waits for nothing.
  void sweep(const gpu::Buffer& buffer);

 private:
  // In the order of `workbench_sources`.
  enum Unit { kTools, kProduct, kTiledProduct };

  void launch(const char* entry, int64_t items, void* argument, Unit unit = kTools);
  void launch_on_bands(const char* entry, const std::vector<device::Band>& bands);
  [[nodiscard]] int64_t resident_threads() const;
  [[nodiscard]] device::Findings* findings() const;

  gpu::Device device_;
  gpu::Stream stream_;
  std::vector<gpu::Module> modules_;
  std::map<std::string, void*, std::less<>> functions_;
  gpu::Buffer findings_;
  Arena arena_;
};

}  // namespace hone::tuner
