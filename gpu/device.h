// An open device and the handles that it owns. Everything here throws gpu::Error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "gpu/devices.h"

namespace hone::gpu {

class Runtime;

// A hipStream_t or a CUstream; null is the default stream.
using StreamHandle = void*;

// Cheap to copy. Handles keep the device open, so they may outlive this object.
class Device {
 public:
  // Also makes it the calling thread's current device. On NVIDIA this is the primary context, the
  // one that the CUDA runtime uses. Only `kind` and `ordinal` are read.
  explicit Device(DeviceInfo info);

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] const std::shared_ptr<Runtime>& runtime() const { return runtime_; }

  // Needed once on any other thread that uses the device.
  void make_current() const;
  [[nodiscard]] int64_t free_bytes() const;

 private:
  DeviceInfo info_;
  std::shared_ptr<Runtime> runtime_;
};

// Gives a handle back to the runtime that it came from.
struct Release {
  std::shared_ptr<Runtime> runtime;
  void (Runtime::*destroy)(void*) noexcept = nullptr;
  void operator()(void* handle) const noexcept;
};
using Handle = std::unique_ptr<void, Release>;

// Uninitialised device memory, aligned to 256 bytes.
class Buffer {
 public:
  Buffer() = default;
  // Throws OutOfMemory. An empty buffer has a null pointer.
  Buffer(const Device& device, size_t bytes);

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(handle_.get()); }
  [[nodiscard]] size_t size() const { return handle_ ? bytes_ : 0; }

 private:
  Handle handle_;
  size_t bytes_ = 0;
};

// A stream of its own, which does not synchronise with the default stream.
class Stream {
 public:
  explicit Stream(const Device& device);

  [[nodiscard]] StreamHandle handle() const { return handle_.get(); }

  // These two run after the work already queued, and return when the bytes have arrived.
  void upload(void* to, const void* from_host, size_t bytes) const;
  void download(void* to_host, const void* from, size_t bytes) const;

  // These two are queued, and can be captured.
  void copy(void* to, const void* from, size_t bytes) const;
  void fill(void* to, uint8_t value, size_t bytes) const;

  // For a kernel that has no plan and no shared memory. `arguments` points at each one's value.
  void launch(void* function, int blocks, int threads, void** arguments) const;

  void synchronize() const;

 private:
  friend class Graph;
  Handle handle_;
};

class Event {
 public:
  explicit Event(const Device& device);

  // Not while the stream is being captured: HIP cannot time events inside a graph.
  void record(const Stream& stream) const;
  // Waits for this event.
  [[nodiscard]] double microseconds_since(const Event& start) const;

 private:
  Handle handle_;
};

// Work captured from a stream, to be replayed as one launch. Arguments are copied as they are
// captured; the memory and the launchers must outlive the graph.
class Graph {
 public:
  // Captures what `work` queues on `stream`. If it throws, the stream is usable again.
  Graph(const Stream& stream, const std::function<void()>& work);

  void launch(const Stream& stream) const;

 private:
  Handle handle_;
};

// A loaded code object.
class Module {
 public:
  Module(const Device& device, std::string_view code_object);

  // A hipFunction_t or a CUfunction, valid while the module is.
  [[nodiscard]] void* function(const std::string& entry) const;

 private:
  Handle handle_;
};

}  // namespace hone::gpu
