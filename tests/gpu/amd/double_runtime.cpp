// Two small GPUs behind HIP's own header. The limits are written out here from HIP's documentation
// and source, not taken from the binding that they test. Time is simulated, so it is steady.
#include <elf.h>
#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <optional>
#include <utility>

#include "gpu/vendors.h"
#include "tests/gpu/amd/double.h"

using hone::hip_double::architecture;
using hone::hip_double::Parameter;

namespace {

constexpr int kDevices = 2;
constexpr size_t kMemoryBytes = 256 << 20;
constexpr size_t kSharedBytes = 64 << 10;
constexpr double kLaunchMs = 0.05;

int current_device = 0;
double now_ms = 0;
std::map<void*, size_t> allocations;

hone::gpu::Runtime& emulator() {
  static const auto runtime = hone::gpu::emulator::open_runtime(architecture());
  return *runtime;
}

hipError_t valid_if(bool condition) { return condition ? hipSuccess : hipErrorInvalidValue; }

template <class Value>
hipError_t answer(Value* to, Value value) {
  *to = value;
  return hipSuccess;
}

size_t free_bytes() {
  size_t bytes = kMemoryBytes;
  for (const auto& allocation : allocations) bytes -= allocation.second;
  return bytes;
}

bool on_device(void* start, size_t bytes) {
  auto after = allocations.upper_bound(start);
  if (after == allocations.begin()) return false;
  const auto& [base, size] = *--after;
  return static_cast<char*>(start) + bytes <= static_cast<char*>(base) + size;
}

}  // namespace

struct ihipStream_t {
  void* queue = emulator().create_stream();
  int device = current_device;
  // While capturing: how long the graph will take.
  std::optional<double> captured_ms;

  hipError_t pass(double ms) {
    (captured_ms ? *captured_ms : now_ms) += ms;
    return device == current_device ? hipSuccess : hipErrorInvalidHandle;
  }
};
struct ihipEvent_t {
  std::optional<double> at_ms;
};
struct ihipGraph {
  std::shared_ptr<void> work;
  double ms;
};
struct hipGraphExec : ihipGraph {};
struct ihipModuleSymbol_t {
  void* function;
};
struct ihipModule_t {
  void* module;
  std::map<std::string, ihipModuleSymbol_t> functions;
};

namespace {

hipError_t copy_if(bool valid, void* to, const void* from, size_t bytes, hipStream_t stream) {
  if (!valid) return hipErrorInvalidValue;
  emulator().copy(to, from, bytes, stream->queue);
  return stream->pass(0);
}

// Before ROCm 7, a kernel's fault aborts the process.
template <class Work>
void abort_on_fault(const Work& work) noexcept {
  work();
}

}  // namespace

hipError_t hipInit(unsigned flags) {
  return architecture().empty() ? hipErrorNoDevice : valid_if(flags == 0);
}
const char* hipGetErrorString(hipError_t error) {
  return error == hipErrorNoDevice ? "hipErrorNoDevice" : "refused by the double";
}

hipError_t hipGetDeviceCount(int* count) { return answer(count, kDevices); }
hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) { return answer(device, ordinal); }
hipError_t hipSetDevice(int ordinal) {
  return ordinal < kDevices ? answer(&current_device, ordinal) : hipErrorInvalidDevice;
}
hipError_t hipDeviceGetName(char* name, int length, hipDevice_t /*device*/) {
  return valid_if(std::snprintf(name, length, "Double") < length);
}
hipError_t hipDeviceGetPCIBusId(char* id, int length, int device) {
  return valid_if(std::snprintf(id, length, "ffff:%02x:00.0", device) < length);
}
hipError_t hipDeviceGetUuid(hipUUID* /*uuid*/, hipDevice_t /*device*/) {
  return hipErrorNotSupported;
}
hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t /*device*/) {
  return answer(bytes, kMemoryBytes);
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  *properties = {};
  architecture().copy(properties->gcnArchName, sizeof properties->gcnArchName - 1);
  properties->multiProcessorCount = 2;
  properties->sharedMemPerBlock = kSharedBytes;
  properties->l2CacheSize = 4 << 20;
  return device < kDevices ? hipSuccess : hipErrorInvalidDevice;
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  *total = kMemoryBytes;
  return answer(free, free_bytes());
}
hipError_t hipMalloc(void** memory, size_t bytes) {
  if (bytes > free_bytes()) return hipErrorOutOfMemory;
  return answer(memory, allocations.emplace(emulator().allocate(bytes), bytes).first->first);
}
hipError_t hipFree(void* memory) {
  emulator().deallocate(memory);
  return valid_if(allocations.erase(memory) == 1);
}
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, Parameter<decltype(hipMemcpyHtoDAsync), 1> from,
                              size_t bytes, hipStream_t stream) {
  return copy_if(on_device(to, bytes), to, from, bytes, stream);
}
hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
  return copy_if(on_device(from, bytes), to, from, bytes, stream);
}
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t bytes,
                              hipStream_t stream) {
  return copy_if(on_device(to, bytes) && on_device(from, bytes), to, from, bytes, stream);
}
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t bytes,
                            hipStream_t stream) {
  if (!on_device(to, bytes)) return hipErrorInvalidValue;
  emulator().fill(to, value, bytes, stream->queue);
  return stream->pass(0);
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  return answer(stream, new ihipStream_t);
}
hipError_t hipStreamDestroy(hipStream_t stream) {
  emulator().destroy_stream(stream->queue);
  delete stream;
  return hipSuccess;
}
hipError_t hipStreamSynchronize(hipStream_t stream) {
  return stream->captured_ms ? hipErrorStreamCaptureUnsupported : hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return (flags & hipEventDisableTiming) != 0 ? hipErrorInvalidValue
                                              : answer(event, new ihipEvent_t);
}
hipError_t hipEventDestroy(hipEvent_t event) {
  delete event;
  return hipSuccess;
}
// The real call succeeds inside a graph, and then gives wrong times.
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return stream->captured_ms ? hipErrorStreamCaptureUnsupported : answer(&event->at_ms, {now_ms});
}
hipError_t hipEventSynchronize(hipEvent_t /*event*/) { return hipSuccess; }
hipError_t hipEventElapsedTime(float* ms, hipEvent_t start, hipEvent_t end) {
  if (!start->at_ms || !end->at_ms) return hipErrorInvalidHandle;
  return answer(ms, static_cast<float>(*end->at_ms - *start->at_ms));
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  thread_local hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
  return answer(mode, std::exchange(current, *mode));
}
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  if (stream->captured_ms) return hipErrorIllegalState;
  emulator().begin_capture(stream->queue);
  return answer(&stream->captured_ms, {0});
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  if (!stream->captured_ms) return hipErrorIllegalState;
  const auto destroy = [](void* work) { emulator().destroy_graph(work); };
  *graph = new ihipGraph{{emulator().end_capture(stream->queue), destroy}, *stream->captured_ms};
  return answer(&stream->captured_ms, {});
}
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long flags) {
  return flags == 0 ? answer(executable, new hipGraphExec{*graph}) : hipErrorInvalidValue;
}
hipError_t hipGraphDestroy(hipGraph_t graph) {
  delete graph;
  return hipSuccess;
}
hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  delete executable;
  return hipSuccess;
}
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  abort_on_fault([&] { emulator().launch_graph(executable->work.get(), stream->queue); });
  return stream->pass(executable->ms);
}

// As in HIP, the image's size comes from its own header.
hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  const size_t bytes = header.e_shoff + size_t{header.e_shnum} * header.e_shentsize;
  std::ofstream(hone::hip_double::setting("HIP_DOUBLE_LOG"), std::ios::app) << current_device;
  return answer(module,
                new ihipModule_t{emulator().load_module({static_cast<const char*>(image), bytes})});
}
hipError_t hipModuleUnload(hipModule_t module) {
  emulator().unload_module(module->module);
  delete module;
  return hipSuccess;
}
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) try {
  return answer(function, &(module->functions[name] = {emulator().function(module->module, name)}));
} catch (const hone::gpu::Error&) {
  return hipErrorNotFound;
}
hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute,
                               hipFunction_t function) {
  *value = emulator().entry_threads(function->function);
  return valid_if(attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
}
hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                              hipFunction_t /*function*/,
                                                              int threads, size_t shared_bytes) {
  return answer(blocks,
                std::min<int>(2048 / threads, kSharedBytes / std::max<size_t>(shared_bytes, 1)));
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void** arguments, void** extra) {
  const hone::gpu::LaunchShape shape{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t threads = uint64_t{shape.grid[axis]} * shape.block[axis];
    if (threads == 0 || threads >> 32 != 0) return hipErrorInvalidConfiguration;
  }
  if (grid_x >> 31 != 0 || grid_y > 65535 || grid_z > 65535) return hipErrorInvalidValue;
  if (shared_bytes > kSharedBytes || shape.block_threads() > 1024) return hipErrorInvalidValue;
  if (arguments == nullptr || extra != nullptr) return hipErrorInvalidValue;
  if (shape.block_threads() > emulator().entry_threads(function->function))
    return hipErrorLaunchFailure;
  abort_on_fault(
      [&] { emulator().launch(function->function, shape, false, arguments, stream->queue); });
  return stream->pass(kLaunchMs);
}
