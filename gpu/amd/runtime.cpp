// The binding to libamdhip64, ROCm 5 to 7.
#include <hip/hip_runtime_api.h>

#include <algorithm>

#include "gpu/module_runtime.h"
#include "gpu/vendors.h"

namespace hone::gpu::amd {
namespace {

struct HipApi {
  using Device = hipDevice_t;
  using Uuid = hipUUID;
  using Pointer = hipDeviceptr_t;
  using Stream = hipStream_t;
  using Event = hipEvent_t;
  using Graph = hipGraph_t;
  using Executable = hipGraphExec_t;
  using Module = hipModule_t;
  using Function = hipFunction_t;

  static constexpr auto success = hipSuccess;
  static constexpr auto out_of_memory = hipErrorOutOfMemory;
  static constexpr auto out_of_resources = hipErrorLaunchOutOfResources;
  static constexpr unsigned non_blocking = hipStreamNonBlocking;
  static constexpr auto capture_this_thread = hipStreamCaptureModeThreadLocal;
  static constexpr auto capture_relaxed = hipStreamCaptureModeRelaxed;
  static constexpr auto max_threads = HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;

  Library library{
      {.names = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"},
       .file_variable = "HONE_HIP",
       .root_variable = "ROCM_PATH",
       .usual_root = "/opt/rocm",
       .folder_in_root = "lib"}};

  HONE_ENTRY_POINT(init, hipInit);
  HONE_ENTRY_POINT(error_string, hipGetErrorString);
  HONE_ENTRY_POINT(device_count, hipGetDeviceCount);
  HONE_ENTRY_POINT(device_get, hipDeviceGet);
  HONE_ENTRY_POINT(device_name, hipDeviceGetName);
  HONE_ENTRY_POINT(device_pci_id, hipDeviceGetPCIBusId);
  HONE_ENTRY_POINT(device_uuid, hipDeviceGetUuid);
  HONE_ENTRY_POINT(device_memory, hipDeviceTotalMem);
  // Only this struct holds the architecture's name, and its layout changed in ROCm 6. Newer headers
  // rename the function along with it; newer libraries keep the old layout under the old name.
  HONE_ENTRY_POINT(device_properties, hipGetDeviceProperties);
  HONE_ENTRY_POINT(set_device, hipSetDevice);
  HONE_ENTRY_POINT(memory_info, hipMemGetInfo);
  HONE_ENTRY_POINT(allocate, hipMalloc);
  HONE_ENTRY_POINT(deallocate, hipFree);
  HONE_ENTRY_POINT(upload, hipMemcpyHtoDAsync);
  HONE_ENTRY_POINT(download, hipMemcpyDtoHAsync);
  HONE_ENTRY_POINT(copy, hipMemcpyDtoDAsync);
  HONE_ENTRY_POINT(fill, hipMemsetD8Async);
  HONE_ENTRY_POINT(create_stream, hipStreamCreateWithFlags);
  HONE_ENTRY_POINT(destroy_stream, hipStreamDestroy);
  HONE_ENTRY_POINT(synchronize_stream, hipStreamSynchronize);
  HONE_ENTRY_POINT(exchange_capture_mode, hipThreadExchangeStreamCaptureMode);
  HONE_ENTRY_POINT(create_event, hipEventCreateWithFlags);
  HONE_ENTRY_POINT(destroy_event, hipEventDestroy);
  HONE_ENTRY_POINT(record_event, hipEventRecord);
  HONE_ENTRY_POINT(synchronize_event, hipEventSynchronize);
  HONE_ENTRY_POINT(elapsed_time, hipEventElapsedTime);
  HONE_ENTRY_POINT(begin_capture, hipStreamBeginCapture);
  HONE_ENTRY_POINT(end_capture, hipStreamEndCapture);
  HONE_ENTRY_POINT(instantiate_graph, hipGraphInstantiateWithFlags);
  HONE_ENTRY_POINT(destroy_graph, hipGraphDestroy);
  HONE_ENTRY_POINT(destroy_executable, hipGraphExecDestroy);
  HONE_ENTRY_POINT(launch_graph, hipGraphLaunch);
  HONE_ENTRY_POINT(load_module, hipModuleLoadData);
  HONE_ENTRY_POINT(unload_module, hipModuleUnload);
  HONE_ENTRY_POINT(get_function, hipModuleGetFunction);
  HONE_ENTRY_POINT(function_attribute, hipFuncGetAttribute);
  HONE_ENTRY_POINT(occupancy, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);
  HONE_ENTRY_POINT(launch, hipModuleLaunchKernel);

  [[nodiscard]] std::string describe(hipError_t result) const { return error_string.call(result); }
};

const HipApi& hip() {
  static const HipApi api;
  return api;
}

hipDeviceProp_t properties_of(int ordinal) {
  hipDeviceProp_t properties{};
  checked(hip(), hip().device_properties, &properties, ordinal);
  return properties;
}

// HIP reports one L2 slice and leaves out the Infinity Cache behind it.
int64_t last_level_cache_bytes(const hipDeviceProp_t& properties) {
  constexpr int64_t mib = 1 << 20;
  const std::string_view name = properties.gcnArchName;
  if (name.starts_with("gfx94") || name.starts_with("gfx95")) return 256 * mib;
  if (name.starts_with("gfx1")) return 128 * mib;
  return std::max<int64_t>(properties.l2CacheSize, 8 * mib);
}

class HipRuntime : public ModuleRuntime<HipApi> {
 public:
  explicit HipRuntime(int ordinal) : ModuleRuntime(hip()), ordinal_(ordinal) {
    const hipDeviceProp_t properties = properties_of(ordinal);
    limits_ = architecture_named(properties.gcnArchName);
    limits_.shared_bytes_a_block = static_cast<int>(properties.sharedMemPerBlock);
  }

  void make_current() override { call(api().set_device, ordinal_); }

  void prepare(void* function, const LaunchShape& shape) override {
    check_shape(shape, limits_, entry_threads(function));
  }

  void encode(EncodedTensorMap& /*encoded*/, const v1::TensorMap& /*map*/,
              void* /*base*/) override {
    throw Error("AMD GPUs have no tensor maps");
  }

 private:
  int ordinal_;
  Architecture limits_;
};

}  // namespace

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> found;
  const int count = count_devices(hip());
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    DeviceInfo& info = found.emplace_back(identify(hip(), ordinal));
    const hipDeviceProp_t properties = properties_of(ordinal);
    info.kind.set_vendor(v1::Device::AMD);
    info.kind.set_architecture(properties.gcnArchName);
    info.kind.set_compute_units(properties.multiProcessorCount);
    info.cache_flush_bytes = 2 * last_level_cache_bytes(properties);
  }
  return found;
}

std::shared_ptr<Runtime> open_runtime(int ordinal) {
  count_devices(hip());
  return std::make_shared<HipRuntime>(ordinal);
}

}  // namespace hone::gpu::amd
