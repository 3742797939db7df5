// HIP's module API for one device, with the vendor's types erased. Use it through device.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "gpu/devices.h"
#include "gpu/launch_shape.h"
#include "hone/v1/plan.pb.h"

namespace hone::gpu {

struct alignas(128) EncodedTensorMap {
  std::array<std::byte, 128> bytes;
};

constexpr int kMaxTensorMapRank = 5;

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual void make_current() = 0;
  virtual int64_t free_bytes() = 0;

  virtual void* allocate(size_t bytes) = 0;
  virtual void deallocate(void* memory) noexcept = 0;
  virtual void upload(void* to, const void* from, size_t bytes, void* stream) = 0;
  virtual void download(void* to, const void* from, size_t bytes, void* stream) = 0;
  virtual void copy(void* to, const void* from, size_t bytes, void* stream) = 0;
  virtual void fill(void* to, uint8_t value, size_t bytes, void* stream) = 0;

  virtual void* create_stream() = 0;
  virtual void destroy_stream(void* stream) noexcept = 0;
  virtual void synchronize(void* stream) = 0;

  virtual void* create_event() = 0;
  virtual void destroy_event(void* event) noexcept = 0;
  virtual void record(void* event, void* stream) = 0;
  virtual double elapsed_us(void* start, void* end) = 0;

  virtual void begin_capture(void* stream) = 0;
  // Returns a graph that is ready to launch.
  virtual void* end_capture(void* stream) = 0;
  virtual void abandon_capture(void* stream) noexcept = 0;
  // Runs `work`, which may allocate and wait, without spoiling a capture on another stream.
  virtual void beside_capture(const std::function<void()>& work) = 0;
  virtual void destroy_graph(void* graph) noexcept = 0;
  virtual void launch_graph(void* graph, void* stream) = 0;

  virtual void* load_module(std::string_view code_object) = 0;
  virtual void unload_module(void* module) noexcept = 0;
  virtual void* function(void* module, const char* entry) = 0;

  // The most threads that a block of this function may have.
  virtual int entry_threads(void* function) = 0;
  // Once for each shape, before launching it: checks it and raises the function's limits to fit.
  virtual void prepare(void* function, const LaunchShape& shape) = 0;
  virtual int occupancy(void* function, const LaunchShape& shape) = 0;
  virtual void launch(void* function, const LaunchShape& shape, bool dependent, void** arguments,
                      void* stream) = 0;
  virtual void encode(EncodedTensorMap& encoded, const v1::TensorMap& map, void* base) = 0;
};

}  // namespace hone::gpu
