#include "gpu/device.h"

#include <fmt/core.h>

#include "gpu/vendors.h"

namespace hone::gpu {
namespace {

std::shared_ptr<Runtime> runtime_for(const DeviceInfo& info) {
  switch (info.kind.vendor()) {
    case v1::Device::AMD:
      return amd::open_runtime(info.ordinal);
    case v1::Device::NVIDIA:
      return nvidia::open_runtime(info.ordinal);
    case v1::Device::EMULATOR:
      return emulator::open_runtime(info.kind.architecture());
    default:
      throw std::invalid_argument("the device has no vendor");
  }
}

Runtime& runtime_of(const Handle& handle) { return *handle.get_deleter().runtime; }

}  // namespace

Device::Device(DeviceInfo info) : info_(std::move(info)), runtime_(runtime_for(info_)) {
  make_current();
}

void Device::make_current() const { runtime_->make_current(); }

int64_t Device::free_bytes() const { return runtime_->free_bytes(); }

void Release::operator()(void* handle) const noexcept { (*runtime.*destroy)(handle); }

Buffer::Buffer(const Device& device, size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  try {
    handle_ = {device.runtime()->allocate(bytes), {device.runtime(), &Runtime::deallocate}};
  } catch (const OutOfMemory&) {
    throw OutOfMemory(
        fmt::format("out of device memory: {} bytes wanted, {} free", bytes, device.free_bytes()));
  }
}

Stream::Stream(const Device& device)
    : handle_(device.runtime()->create_stream(), {device.runtime(), &Runtime::destroy_stream}) {}

void Stream::upload(void* to, const void* from_host, size_t bytes) const {
  if (bytes > 0) runtime_of(handle_).upload(to, from_host, bytes, handle());
  synchronize();
}

void Stream::download(void* to_host, const void* from, size_t bytes) const {
  if (bytes > 0) runtime_of(handle_).download(to_host, from, bytes, handle());
  synchronize();
}

void Stream::copy(void* to, const void* from, size_t bytes) const {
  if (bytes > 0) runtime_of(handle_).copy(to, from, bytes, handle());
}

void Stream::fill(void* to, uint8_t value, size_t bytes) const {
  if (bytes > 0) runtime_of(handle_).fill(to, value, bytes, handle());
}

void Stream::launch(void* function, int blocks, int threads, void** arguments) const {
  const LaunchShape shape{.grid = {static_cast<unsigned>(blocks), 1, 1},
                          .block = {static_cast<unsigned>(threads), 1, 1}};
  runtime_of(handle_).launch(function, shape, false, arguments, handle());
}

void Stream::synchronize() const { runtime_of(handle_).synchronize(handle()); }

Event::Event(const Device& device)
    : handle_(device.runtime()->create_event(), {device.runtime(), &Runtime::destroy_event}) {}

void Event::record(const Stream& stream) const {
  runtime_of(handle_).record(handle_.get(), stream.handle());
}

double Event::microseconds_since(const Event& start) const {
  return runtime_of(handle_).elapsed_us(start.handle_.get(), handle_.get());
}

Graph::Graph(const Stream& stream, const std::function<void()>& work) {
  const std::shared_ptr<Runtime>& runtime = stream.handle_.get_deleter().runtime;
  runtime->begin_capture(stream.handle());
  try {
    work();
  } catch (...) {
    runtime->abandon_capture(stream.handle());
    throw;
  }
  handle_ = {runtime->end_capture(stream.handle()), {runtime, &Runtime::destroy_graph}};
}

void Graph::launch(const Stream& stream) const {
  runtime_of(handle_).launch_graph(handle_.get(), stream.handle());
}

Module::Module(const Device& device, std::string_view code_object) {
  // The drivers take no size, and would read anything else as text of unknown length.
  if (!code_object.starts_with("\177ELF")) {
    throw std::invalid_argument(code_object.empty() ? "the code object is missing"
                                                    : "the code object is not an ELF file");
  }
  handle_ = {device.runtime()->load_module(code_object),
             {device.runtime(), &Runtime::unload_module}};
}

void* Module::function(const std::string& entry) const {
  try {
    return runtime_of(handle_).function(handle_.get(), entry.c_str());
  } catch (const Error& error) {
    throw Error(fmt::format("entry {}: {}", entry, error.what()));
  }
}

}  // namespace hone::gpu
