// The runtime, written once over a vendor's table of entry points. HIP's module API and CUDA's
// driver API mirror each other call for call; a subclass adds the few calls where they part.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <string>

#include "gpu/library.h"
#include "gpu/runtime.h"

namespace hone::gpu {

template <class Api, class Function, class... Arguments>
void checked(const Api& api, const EntryPoint<Function>& entry, Arguments... arguments) {
  const auto result = entry.call(arguments...);
  if (result == Api::success) return;
  const std::string message = fmt::format("{}: {}", entry.name, api.describe(result));
  if (result == Api::out_of_memory) throw OutOfMemory(message);
  if (result == Api::out_of_resources) throw OverResources(message);
  throw Error(message);
}

// Throws Unavailable if the driver does not start.
template <class Api>
int count_devices(const Api& api) {
  int count = 0;
  try {
    checked(api, api.init, 0U);
    checked(api, api.device_count, &count);
  } catch (const Error& error) {
    throw Unavailable(
        fmt::format("{} found no GPU ({})", api.library.path().string(), error.what()));
  }
  if (count == 0) throw Unavailable(api.library.path().string() + " found no GPU");
  return count;
}

// The fields that both vendors report alike.
template <class Api>
DeviceInfo identify(const Api& api, int ordinal) {
  typename Api::Device device{};
  checked(api, api.device_get, &device, ordinal);

  DeviceInfo info{.ordinal = ordinal};
  std::array<char, 256> text{};
  constexpr int capacity = 255;
  checked(api, api.device_name, text.data(), capacity, device);
  info.kind.set_product(text.data());
  checked(api, api.device_pci_id, text.data(), capacity, device);
  info.pci_id = text.data();

  // Some consumer cards have none.
  typename Api::Uuid uuid{};
  if (api.device_uuid.call(&uuid, device) == Api::success) {
    for (const char byte : uuid.bytes)
      info.uuid += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  }

  size_t memory = 0;
  checked(api, api.device_memory, &memory, device);
  info.memory_bytes = static_cast<int64_t>(memory);
  return info;
}

template <class Api>
class ModuleRuntime : public Runtime {
 public:
  explicit ModuleRuntime(const Api& api) : api_(api) {}

  int64_t free_bytes() override {
    size_t free = 0;
    size_t total = 0;
    call(api_.memory_info, &free, &total);
    return static_cast<int64_t>(free);
  }

  void* allocate(size_t bytes) override {
    typename Api::Pointer memory{};
    call(api_.allocate, &memory, bytes);
    return std::bit_cast<void*>(memory);
  }
  void deallocate(void* memory) noexcept override { (void)api_.deallocate.call(pointer(memory)); }

  void upload(void* to, const void* from, size_t bytes, void* stream) override {
    // Before ROCm 7 the source is not declared const.
    call(api_.upload, pointer(to), const_cast<void*>(from), bytes, as_stream(stream));
  }
  void download(void* to, const void* from, size_t bytes, void* stream) override {
    call(api_.download, to, pointer(from), bytes, as_stream(stream));
  }
  void copy(void* to, const void* from, size_t bytes, void* stream) override {
    call(api_.copy, pointer(to), pointer(from), bytes, as_stream(stream));
  }
  void fill(void* to, uint8_t value, size_t bytes, void* stream) override {
    call(api_.fill, pointer(to), value, bytes, as_stream(stream));
  }

  void* create_stream() override {
    typename Api::Stream stream{};
    call(api_.create_stream, &stream, Api::non_blocking);
    return stream;
  }
  void destroy_stream(void* stream) noexcept override {
    (void)api_.destroy_stream.call(as_stream(stream));
  }
  void synchronize(void* stream) override { call(api_.synchronize_stream, as_stream(stream)); }

  void* create_event() override {
    typename Api::Event event{};
    call(api_.create_event, &event, 0U);
    return event;
  }
  void destroy_event(void* event) noexcept override {
    (void)api_.destroy_event.call(as_event(event));
  }
  void record(void* event, void* stream) override {
    call(api_.record_event, as_event(event), as_stream(stream));
  }
  double elapsed_us(void* start, void* end) override {
    call(api_.synchronize_event, as_event(end));
    float milliseconds = 0;
    call(api_.elapsed_time, &milliseconds, as_event(start), as_event(end));
    return 1e3 * milliseconds;
  }

  void begin_capture(void* stream) override {
    call(api_.begin_capture, as_stream(stream), Api::capture_this_thread);
  }
  void* end_capture(void* stream) override {
    typename Api::Graph graph{};
    call(api_.end_capture, as_stream(stream), &graph);
    const std::unique_ptr<std::remove_pointer_t<decltype(graph)>, decltype(api_.destroy_graph.call)>
        owner(graph, api_.destroy_graph.call);
    typename Api::Executable executable{};
    call(api_.instantiate_graph, &executable, graph, 0ULL);
    return executable;
  }
  void abandon_capture(void* stream) noexcept override {
    typename Api::Graph graph{};
    if (api_.end_capture.call(as_stream(stream), &graph) == Api::success && graph != nullptr) {
      (void)api_.destroy_graph.call(graph);
    }
  }
  void beside_capture(const std::function<void()>& work) override {
    auto mode = Api::capture_relaxed;
    call(api_.exchange_capture_mode, &mode);
    const std::unique_ptr<decltype(mode), decltype(api_.exchange_capture_mode.call)> restore(
        &mode, api_.exchange_capture_mode.call);
    work();
  }
  void destroy_graph(void* graph) noexcept override {
    (void)api_.destroy_executable.call(static_cast<typename Api::Executable>(graph));
  }
  void launch_graph(void* graph, void* stream) override {
    call(api_.launch_graph, static_cast<typename Api::Executable>(graph), as_stream(stream));
  }

  void* load_module(std::string_view code_object) override {
    // HIP may go on reading the image after it has been loaded.
    auto module = std::make_unique<LoadedModule>(std::string(code_object));
    call(api_.load_module, &module->handle, module->image.data());
    return module.release();
  }
  void unload_module(void* module) noexcept override {
    const std::unique_ptr<LoadedModule> owner(static_cast<LoadedModule*>(module));
    (void)api_.unload_module.call(owner->handle);
  }
  void* function(void* module, const char* entry) override {
    typename Api::Function function{};
    call(api_.get_function, &function, static_cast<LoadedModule*>(module)->handle, entry);
    return function;
  }

  int entry_threads(void* function) override {
    int threads = 0;
    call(api_.function_attribute, &threads, Api::max_threads, as_function(function));
    return threads;
  }

  int occupancy(void* function, const LaunchShape& shape) override {
    int blocks = 0;
    call(api_.occupancy, &blocks, as_function(function), static_cast<int>(shape.block_threads()),
         size_t{shape.shared_bytes});
    return blocks;
  }

  void launch(void* function, const LaunchShape& shape, bool /*dependent*/, void** arguments,
              void* stream) override {
    call(api_.launch, as_function(function), shape.grid[0], shape.grid[1], shape.grid[2],
         shape.block[0], shape.block[1], shape.block[2], shape.shared_bytes, as_stream(stream),
         arguments, nullptr);
  }

 protected:
  [[nodiscard]] const Api& api() const { return api_; }

  template <class Function, class... Arguments>
  void call(const EntryPoint<Function>& entry, Arguments... arguments) const {
    checked(api_, entry, arguments...);
  }

  static auto as_stream(void* stream) { return static_cast<typename Api::Stream>(stream); }
  static auto as_function(void* function) { return static_cast<typename Api::Function>(function); }

 private:
  struct LoadedModule {
    explicit LoadedModule(std::string bytes) : image(std::move(bytes)) {}
    std::string image;
    typename Api::Module handle{};
  };

  static auto as_event(void* event) { return static_cast<typename Api::Event>(event); }
  static auto pointer(const void* address) { return std::bit_cast<typename Api::Pointer>(address); }

  const Api& api_;
};

}  // namespace hone::gpu
