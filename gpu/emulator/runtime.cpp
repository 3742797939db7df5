// The runtime on the CPU. Work runs as it is queued, unless its stream is being captured.
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "gpu/emulator/file.h"
#include "gpu/emulator/pages.h"
#include "gpu/emulator/scheduler.h"
#include "gpu/emulator/tensor_map.h"
#include "gpu/vendors.h"

namespace hone::gpu::emulator {
namespace {

class SharedObject;

struct Kernel {
  SharedObject* module;
  const Entry* entry;
};

class SharedObject {
 public:
  explicit SharedObject(std::string_view code)
      : file_(code), library_(dlopen(file_.path().c_str(), RTLD_NOW | RTLD_LOCAL), dlclose) {
    if (!library_) throw Error(fmt::format("the emulator cannot load the code: {}", dlerror()));
    context_ = static_cast<Context*>(symbol("hone_context"));
  }

  Kernel& kernel(const std::string& name) {
    const auto* entry = static_cast<const Entry*>(symbol("hone_entry_" + name));
    return kernels_.try_emplace(name, Kernel{this, entry}).first->second;
  }

  void run(const Entry& entry, const LaunchShape& shape, int wave_size, void** arguments) {
    const std::lock_guard lock(running_);
    run_grid(*context_, entry, shape, wave_size, arguments);
  }

 private:
  [[nodiscard]] void* symbol(const std::string& name) const {
    void* address = dlsym(library_.get(), name.c_str());
    if (address == nullptr) throw Error("the code object has no " + name);
    return address;
  }

  // Open while the library is loaded, or the loader would take the next file at its path for it.
  MemoryFile file_;
  std::unique_ptr<void, int (*)(void*)> library_;
  Context* context_;
  std::mutex running_;
  std::map<std::string, Kernel> kernels_;
};

using Recording = std::vector<std::function<void()>>;
// Holds a recording while the stream is being captured.
using Queue = std::optional<Recording>;
using Instant = std::chrono::steady_clock::time_point;

class Emulator : public Runtime {
 public:
  explicit Emulator(const std::string& architecture) : limits_(architecture_named(architecture)) {}

  void make_current() override {}

  int64_t free_bytes() override {
    const std::lock_guard lock(mutex_);
    int64_t bytes = memory_bytes();
    for (const auto& [start, pages] : allocations_) bytes -= pages.end() - pages.begin();
    return std::max<int64_t>(bytes, 0);
  }

  void* allocate(size_t bytes) override {
    if (bytes > static_cast<size_t>(free_bytes())) throw OutOfMemory("the emulator is full");
    GuardedPages pages(bytes);
    // Against the guard page, so that an overrun faults.
    void* start = pages.end() - (bytes + 255) / 256 * 256;
    const std::lock_guard lock(mutex_);
    allocations_.emplace(start, std::move(pages));
    return start;
  }
  void deallocate(void* memory) noexcept override {
    const std::lock_guard lock(mutex_);
    allocations_.erase(memory);
  }

  void upload(void* to, const void* from, size_t bytes, void* stream) override {
    copy(to, from, bytes, stream);
  }
  void download(void* to, const void* from, size_t bytes, void* stream) override {
    copy(to, from, bytes, stream);
  }
  void copy(void* to, const void* from, size_t bytes, void* stream) override {
    submit(stream, [=] { std::memmove(to, from, bytes); });
  }
  void fill(void* to, uint8_t value, size_t bytes, void* stream) override {
    submit(stream, [=] { std::memset(to, value, bytes); });
  }

  void* create_stream() override { return new Queue; }
  void destroy_stream(void* stream) noexcept override { delete static_cast<Queue*>(stream); }
  void synchronize(void* stream) override { refuse_in_capture(stream, "synchronise"); }

  void* create_event() override { return new Instant; }
  void destroy_event(void* event) noexcept override { delete static_cast<Instant*>(event); }
  void record(void* event, void* stream) override {
    refuse_in_capture(stream, "record an event");
    *static_cast<Instant*>(event) = std::chrono::steady_clock::now();
  }
  double elapsed_us(void* start, void* end) override {
    const auto elapsed = *static_cast<Instant*>(end) - *static_cast<Instant*>(start);
    return std::chrono::duration<double, std::micro>(elapsed).count();
  }

  void begin_capture(void* stream) override {
    refuse_in_capture(stream, "begin a capture");
    static_cast<Queue*>(stream)->emplace();
  }
  void* end_capture(void* stream) override {
    auto* graph = new Recording(std::move(static_cast<Queue*>(stream)->value()));
    abandon_capture(stream);
    return graph;
  }
  void abandon_capture(void* stream) noexcept override { static_cast<Queue*>(stream)->reset(); }
  void beside_capture(const std::function<void()>& work) override { work(); }
  void destroy_graph(void* graph) noexcept override { delete static_cast<Recording*>(graph); }
  void launch_graph(void* graph, void* stream) override {
    for (const auto& work : *static_cast<Recording*>(graph)) submit(stream, work);
  }

  void* load_module(std::string_view code_object) override { return new SharedObject(code_object); }
  void unload_module(void* module) noexcept override { delete static_cast<SharedObject*>(module); }
  void* function(void* module, const char* entry) override {
    return &static_cast<SharedObject*>(module)->kernel(entry);
  }

  int entry_threads(void* function) override {
    return static_cast<Kernel*>(function)->entry->max_threads;
  }

  void prepare(void* function, const LaunchShape& shape) override {
    const Entry& entry = *static_cast<Kernel*>(function)->entry;
    check_shape(shape, limits_, entry.max_threads);
    const std::vector<int> wanted(entry.parameter_bytes, entry.parameter_bytes + entry.parameters);
    if (wanted != shape.argument_bytes) {
      throw Error(fmt::format("the kernel takes arguments of [{}] bytes, and is given [{}]",
                              fmt::join(wanted, ", "), fmt::join(shape.argument_bytes, ", ")));
    }
  }

  int occupancy(void* /*function*/, const LaunchShape& shape) override {
    constexpr int64_t resident_threads = 2048;
    constexpr int64_t resident_blocks = 32;
    return static_cast<int>(
        std::min({resident_blocks, resident_threads / shape.block_threads(),
                  limits_.shared_bytes_a_block / std::max<int64_t>(shape.shared_bytes, 1)}));
  }

  void launch(void* function, const LaunchShape& shape, bool /*dependent*/, void** arguments,
              void* stream) override {
    const Kernel kernel = *static_cast<Kernel*>(function);
    check_shape(shape, limits_, kernel.entry->max_threads);
    // In units that are aligned enough for any argument.
    std::vector<std::vector<EncodedTensorMap>> values(kernel.entry->parameters);
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t bytes = kernel.entry->parameter_bytes[i];
      values[i].resize((bytes - 1) / sizeof(EncodedTensorMap) + 1);
      std::memcpy(values[i].data(), arguments[i], bytes);
    }
    submit(stream, [kernel, shape, values, wave_size = limits_.wave_size]() mutable {
      std::array<void*, hone::emulator::max_parameters> pointers{};
      for (size_t i = 0; i < values.size(); ++i) pointers[i] = values[i].data();
      kernel.module->run(*kernel.entry, shape, wave_size, pointers.data());
    });
  }

  void encode(EncodedTensorMap& encoded, const v1::TensorMap& map, void* base) override {
    if (!limits_.tensor_maps) throw Error("this architecture has no tensor maps");
    const hone::emulator::TensorMap result = encode_tensor_map(map, base);
    std::memcpy(encoded.bytes.data(), &result, sizeof result);
  }

 private:
  static bool capturing(void* stream) {
    return stream != nullptr && static_cast<Queue*>(stream)->has_value();
  }

  static void submit(void* stream, std::function<void()> work) {
    if (!capturing(stream)) return work();
    static_cast<Queue*>(stream)->value().push_back(std::move(work));
  }

  static void refuse_in_capture(void* stream, std::string_view action) {
    if (capturing(stream)) throw Error(fmt::format("cannot {} during a capture", action));
  }

  Architecture limits_;
  std::mutex mutex_;
  std::map<void*, GuardedPages> allocations_;
};

}  // namespace

// Half of the machine's, to leave room for everything else.
int64_t memory_bytes() { return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) / 2; }

std::shared_ptr<Runtime> open_runtime(const std::string& architecture) {
  return std::make_shared<Emulator>(architecture);
}

}  // namespace hone::gpu::emulator
