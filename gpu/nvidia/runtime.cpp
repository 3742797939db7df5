// The binding to CUDA's driver API.
#include <cuda.h>

#include <algorithm>

#include "gpu/module_runtime.h"
#include "gpu/vendors.h"

namespace hone::gpu::nvidia {
namespace {

struct CudaApi {
  using Device = CUdevice;
  using Uuid = CUuuid;
  using Pointer = CUdeviceptr;
  using Stream = CUstream;
  using Event = CUevent;
  using Graph = CUgraph;
  using Executable = CUgraphExec;
  using Module = CUmodule;
  using Function = CUfunction;

  static constexpr auto success = CUDA_SUCCESS;
  static constexpr auto out_of_memory = CUDA_ERROR_OUT_OF_MEMORY;
  static constexpr auto out_of_resources = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  static constexpr unsigned non_blocking = CU_STREAM_NON_BLOCKING;
  static constexpr auto capture_this_thread = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  static constexpr auto capture_relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  static constexpr auto max_threads = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;

  Library library{{.names = {"libcuda.so.1"}}};

  HONE_ENTRY_POINT(init, cuInit);
  HONE_ENTRY_POINT(error_string, cuGetErrorString);
  HONE_ENTRY_POINT(device_count, cuDeviceGetCount);
  HONE_ENTRY_POINT(device_get, cuDeviceGet);
  HONE_ENTRY_POINT(device_name, cuDeviceGetName);
  HONE_ENTRY_POINT(device_pci_id, cuDeviceGetPCIBusId);
  HONE_ENTRY_POINT(device_uuid, cuDeviceGetUuid);
  HONE_ENTRY_POINT(device_memory, cuDeviceTotalMem);
  HONE_ENTRY_POINT(device_attribute, cuDeviceGetAttribute);
  HONE_ENTRY_POINT(retain_context, cuDevicePrimaryCtxRetain);
  HONE_ENTRY_POINT(set_context, cuCtxSetCurrent);
  HONE_ENTRY_POINT(memory_info, cuMemGetInfo);
  HONE_ENTRY_POINT(allocate, cuMemAlloc);
  HONE_ENTRY_POINT(deallocate, cuMemFree);
  HONE_ENTRY_POINT(upload, cuMemcpyHtoDAsync);
  HONE_ENTRY_POINT(download, cuMemcpyDtoHAsync);
  HONE_ENTRY_POINT(copy, cuMemcpyDtoDAsync);
  HONE_ENTRY_POINT(fill, cuMemsetD8Async);
  HONE_ENTRY_POINT(create_stream, cuStreamCreate);
  HONE_ENTRY_POINT(destroy_stream, cuStreamDestroy);
  HONE_ENTRY_POINT(synchronize_stream, cuStreamSynchronize);
  HONE_ENTRY_POINT(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  HONE_ENTRY_POINT(create_event, cuEventCreate);
  HONE_ENTRY_POINT(destroy_event, cuEventDestroy);
  HONE_ENTRY_POINT(record_event, cuEventRecord);
  HONE_ENTRY_POINT(synchronize_event, cuEventSynchronize);
  // The first version has the same type, and drivers before CUDA 12.8 have no second.
  EntryPoint<decltype(cuEventElapsedTime)> elapsed_time{library, "cuEventElapsedTime"};
  HONE_ENTRY_POINT(begin_capture, cuStreamBeginCapture);
  HONE_ENTRY_POINT(end_capture, cuStreamEndCapture);
  HONE_ENTRY_POINT(instantiate_graph, cuGraphInstantiateWithFlags);
  HONE_ENTRY_POINT(destroy_graph, cuGraphDestroy);
  HONE_ENTRY_POINT(destroy_executable, cuGraphExecDestroy);
  HONE_ENTRY_POINT(launch_graph, cuGraphLaunch);
  HONE_ENTRY_POINT(load_module, cuModuleLoadData);
  HONE_ENTRY_POINT(unload_module, cuModuleUnload);
  HONE_ENTRY_POINT(get_function, cuModuleGetFunction);
  HONE_ENTRY_POINT(function_attribute, cuFuncGetAttribute);
  HONE_ENTRY_POINT(set_function_attribute, cuFuncSetAttribute);
  HONE_ENTRY_POINT(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor);
  HONE_ENTRY_POINT(cluster_occupancy, cuOccupancyMaxActiveClusters);
  HONE_ENTRY_POINT(launch, cuLaunchKernel);
  HONE_ENTRY_POINT(launch_with_attributes, cuLaunchKernelEx);
  HONE_ENTRY_POINT(encode_tiled, cuTensorMapEncodeTiled);
  HONE_ENTRY_POINT(encode_im2col, cuTensorMapEncodeIm2col);

  [[nodiscard]] std::string describe(CUresult result) const {
    const char* text = nullptr;
    error_string.call(result, &text);
    return fmt::format("{} ({})", text != nullptr ? text : "unknown error",
                       static_cast<int>(result));
  }
};

const CudaApi& cuda() {
  static const CudaApi api;
  return api;
}

CUdevice device_at(int ordinal) {
  CUdevice device{};
  checked(cuda(), cuda().device_get, &device, ordinal);
  return device;
}

int attribute_of(int ordinal, CUdevice_attribute attribute) {
  int value = 0;
  checked(cuda(), cuda().device_attribute, &value, attribute, device_at(ordinal));
  return value;
}

std::string architecture_of(int ordinal) {
  return fmt::format("sm_{}{}", attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                     attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

using Attributes = std::array<CUlaunchAttribute, 2>;

CUlaunchConfig configure(const LaunchShape& shape, bool dependent, CUstream stream,
                         Attributes& attributes) {
  unsigned count = 0;
  if (shape.cluster_blocks > 1) {
    CUlaunchAttribute& attribute = attributes[count++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {shape.cluster_blocks, 1, 1};
  }
  if (dependent) {
    CUlaunchAttribute& attribute = attributes[count++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attribute.value.programmaticStreamSerializationAllowed = 1;
  }
  return {shape.grid[0],  shape.grid[1],      shape.grid[2], shape.block[0],    shape.block[1],
          shape.block[2], shape.shared_bytes, stream,        attributes.data(), count};
}

// The launcher has checked that no list is longer than this.
template <class To, class List>
std::array<To, kMaxTensorMapRank> as_array(const List& list) {
  std::array<To, kMaxTensorMapRank> values{};
  std::copy(list.begin(), list.end(), values.begin());
  return values;
}

CUtensorMapSwizzle swizzle_of(int bytes) {
  if (bytes == 128) return CU_TENSOR_MAP_SWIZZLE_128B;
  if (bytes == 64) return CU_TENSOR_MAP_SWIZZLE_64B;
  return bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B : CU_TENSOR_MAP_SWIZZLE_NONE;
}

CUtensorMapL2promotion promotion_of(int bytes) {
  if (bytes == 256) return CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
  if (bytes == 128) return CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
  return bytes == 64 ? CU_TENSOR_MAP_L2_PROMOTION_L2_64B : CU_TENSOR_MAP_L2_PROMOTION_NONE;
}

class CudaRuntime : public ModuleRuntime<CudaApi> {
 public:
  explicit CudaRuntime(int ordinal)
      : ModuleRuntime(cuda()), limits_(architecture_named(architecture_of(ordinal))) {
    limits_.shared_bytes_a_block =
        attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    // Never released: making the context again would cost a large part of a second.
    call(api().retain_context, &context_, device_at(ordinal));
    int driver = 0;
    call(EntryPoint<decltype(cuDriverGetVersion)>(api().library, "cuDriverGetVersion"), &driver);
    clear_large_tensor_bit_ = driver <= 13010;
  }

  void make_current() override { call(api().set_context, context_); }

  void prepare(void* function, const LaunchShape& shape) override {
    check_shape(shape, limits_, entry_threads(function));
    raise(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
          static_cast<int>(shape.shared_bytes));
    if (shape.cluster_blocks == 1) return;

    constexpr unsigned portable_cluster_blocks = 8;
    if (shape.cluster_blocks > portable_cluster_blocks) {
      raise(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    }
    Attributes attributes{};
    const CUlaunchConfig config = configure(shape, false, nullptr, attributes);
    int clusters = 0;
    const CUresult result = api().cluster_occupancy.call(&clusters, as_function(function), &config);
    if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE || (result == CUDA_SUCCESS && clusters == 0)) {
      throw OverResources(fmt::format("no cluster of {} such blocks fits", shape.cluster_blocks));
    }
  }

  void launch(void* function, const LaunchShape& shape, bool dependent, void** arguments,
              void* stream) override {
    if (!dependent && shape.cluster_blocks == 1) {
      return ModuleRuntime::launch(function, shape, dependent, arguments, stream);
    }
    Attributes attributes{};
    const CUlaunchConfig config = configure(shape, dependent, as_stream(stream), attributes);
    call(api().launch_with_attributes, &config, as_function(function), arguments, nullptr);
  }

  void encode(EncodedTensorMap& encoded, const v1::TensorMap& map, void* base) override {
    CUtensorMap result{};
    const auto type =
        map.element_bytes() == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
    const auto rank = static_cast<cuuint32_t>(map.extents_size());
    const auto extents = as_array<cuuint64_t>(map.extents());
    const auto strides = as_array<cuuint64_t>(map.strides_bytes());
    const auto steps = as_array<cuuint32_t>(map.element_strides());
    const auto swizzle = swizzle_of(map.swizzle_bytes());
    const auto promotion = promotion_of(map.l2_promotion_bytes());
    if (map.has_im2col()) {
      const v1::TensorMap::Im2col& im2col = map.im2col();
      call(api().encode_im2col, &result, type, rank, base, extents.data(), strides.data(),
           im2col.lower_corner().data(), im2col.upper_corner().data(),
           static_cast<cuuint32_t>(im2col.channels_per_pixel()),
           static_cast<cuuint32_t>(im2col.pixels_per_column()), steps.data(),
           CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    } else {
      const auto box = as_array<cuuint32_t>(map.box());
      call(api().encode_tiled, &result, type, rank, base, extents.data(), strides.data(),
           box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, promotion,
           CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    }
    if (clear_large_tensor_bit_ && span_bytes(map) < 128 * 1024) {
      result.opaque[1] &= ~(cuuint64_t{1} << 21);
    }
    encoded = std::bit_cast<EncodedTensorMap>(result);
  }

 private:
  static int64_t span_bytes(const v1::TensorMap& map) {
    int64_t bytes = map.extents(0) * map.element_bytes();
    for (int axis = 1; axis < map.extents_size(); ++axis) {
      bytes += (map.extents(axis) - 1) * map.strides_bytes(axis - 1);
    }
    return bytes;
  }

  // Never lowers: two launches of a plan may share a function.
  void raise(void* function, CUfunction_attribute attribute, int wanted) const {
    int value = 0;
    call(api().function_attribute, &value, attribute, as_function(function));
    if (value < wanted)
      call(api().set_function_attribute, as_function(function), attribute, wanted);
  }

  Architecture limits_;
  CUcontext context_{};
  // Drivers up to CUDA 13.1 set a bit in tensor maps that is wrong for tensors under 128 KiB.
  // NVIDIA's CUTLASS clears it in the same way.
  bool clear_large_tensor_bit_ = false;
};

}  // namespace

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> found;
  const int count = count_devices(cuda());
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    DeviceInfo& info = found.emplace_back(identify(cuda(), ordinal));
    info.kind.set_vendor(v1::Device::NVIDIA);
    info.kind.set_architecture(architecture_of(ordinal));
    info.kind.set_compute_units(attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    info.cache_flush_bytes = int64_t{2} * attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  }
  return found;
}

std::shared_ptr<Runtime> open_runtime(int ordinal) {
  count_devices(cuda());
  return std::make_shared<CudaRuntime>(ordinal);
}

}  // namespace hone::gpu::nvidia
