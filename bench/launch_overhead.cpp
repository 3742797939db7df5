// launch_overhead [DEVICE]: the host's time for one launch through the client, beside the bare
// driver call with its arguments ready. The kernel is empty, so it needs no daemon.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>

#include "client/kernel.h"
#include "gpu/compiler.h"
#include "gpu/library.h"
#include "gpu/runtime.h"
#include "proto/digest.h"

namespace hone {
namespace {

constexpr std::array kRoles{"input", "weight", "operand0", "output"};

constexpr const char* kSource = R"(
struct alignas(64) Map { char bytes[128]; };
extern "C" __global__ void plain(void*, void*, void*, void*) {}
extern "C" __global__ void mapped(Map, Map, void*, void*) {}
)";

void describe_matrix(v1::TensorMap& map) {
  map.set_element_bytes(2);
  map.add_strides_bytes(128);
  for (int axis = 0; axis < 2; ++axis) {
    map.add_extents(64);
    map.add_box(64);
    map.add_element_strides(1);
  }
}

// Shaped like a tuned product with a bias and a workspace.
v1::Result empty_kernel(const v1::Device& kind, const std::string& code, bool tensor_maps) {
  v1::Result result;
  v1::Record& record = *result.mutable_record();
  *record.mutable_device() = kind;
  v1::Problem& problem = *record.mutable_problem();
  problem.set_dtype(v1::F16);
  problem.mutable_gemm()->set_m(64);
  problem.mutable_gemm()->set_n(64);
  problem.mutable_gemm()->set_k(64);
  problem.add_epilogue()->set_op(v1::EpilogueStep::BIAS);

  v1::Plan& plan = *record.mutable_plan();
  plan.set_code_object(code);
  plan.set_code_digest(digest(code));
  plan.set_alignment_bytes(16);
  plan.set_state_bytes(16);
  v1::Launch& launch = *plan.add_launches();
  launch.set_entry(tensor_maps ? "mapped" : "plain");
  for (v1::Dim3* dim : {launch.mutable_grid(), launch.mutable_block()}) {
    dim->set_x(1);
    dim->set_y(1);
    dim->set_z(1);
  }
  for (const char* role : kRoles) {
    v1::Argument& argument = *launch.add_arguments();
    argument.set_role(role);
    if (tensor_maps && launch.arguments_size() <= 2)
      describe_matrix(*argument.mutable_tensor_map());
  }
  return result;
}

using Route = std::function<void()>;

Route bare_launch(const gpu::Device& device, void* function, const gpu::Stream& stream,
                  void** arguments) {
  const v1::Device::Vendor vendor = device.info().kind.vendor();
  if (vendor == v1::Device::EMULATOR)
    return [=, &stream] { stream.launch(function, 1, 1, arguments); };

  // The two vendors' calls have one signature.
  using Launch = int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     void*, void**, void**);
  const gpu::EntryPoint<Launch> launch =
      vendor == v1::Device::AMD
          ? gpu::EntryPoint<Launch>(gpu::Library({.names = {"libamdhip64.so.7", "libamdhip64.so.6",
                                                            "libamdhip64.so.5"}}),
                                    "hipModuleLaunchKernel")
          : gpu::EntryPoint<Launch>(gpu::Library({.names = {"libcuda.so.1"}}), "cuLaunchKernel");
  return [=, handle = stream.handle()] {
    if (launch.call(function, 1, 1, 1, 1, 1, 1, 0, handle, arguments, nullptr) != 0) {
      throw gpu::Error("the bare launch failed");
    }
  };
}

// Medians of alternating batches, each short enough never to fill the driver's queue.
void compare(std::string_view name, const std::array<Route, 2>& routes, const gpu::Stream& stream) {
  constexpr int batches = 101;
  constexpr int launches = 200;
  std::array<std::vector<double>, 2> samples;
  for (int batch = 0; batch < 2 * batches; ++batch) {
    stream.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; ++i) routes[batch % 2]();
    const std::chrono::duration<double, std::micro> elapsed =
        std::chrono::steady_clock::now() - start;
    samples[batch % 2].push_back(elapsed.count() / launches);
  }
  stream.synchronize();
  for (std::vector<double>& times : samples) std::sort(times.begin(), times.end());
  const double bare = samples[0][batches / 2];
  const double client = samples[1][batches / 2];
  fmt::print("| {} | {:.2f} | {:.2f} | {:+.2f} |\n", name, bare, client, client - bare);
}

void run(const gpu::Device& device) {
  const v1::Device& kind = device.info().kind;
  const gpu::Compiled compiled = gpu::open_compiler(kind)->compile(kSource);
  if (!compiled.ok()) throw gpu::Error(compiled.log);
  const gpu::Module module(device, compiled.code_object);
  const gpu::Stream stream(device);
  const gpu::Buffer buffer(device, 1 << 16);
  gpu::EncodedTensorMap unread{};
  std::array<void*, kRoles.size()> arguments{};
  arguments.fill(&unread);

  const auto measure = [&](std::string_view name, bool tensor_maps, size_t step_bytes) {
    const v1::Result result = empty_kernel(kind, compiled.code_object, tensor_maps);
    client::Kernel kernel(device, result);
    void* function = module.function(result.record().plan().launches(0).entry());
    size_t offset = 0;
    const auto through_client = [&] {
      offset ^= step_bytes;
      const void* at = buffer.data() + offset;
      kernel.launch(stream.handle(),
                    {{"input", at}, {"weight", at}, {"operand0", at}, {"output", at}});
    };
    compare(name, {bare_launch(device, function, stream, arguments.data()), through_client},
            stream);
  };

  fmt::print("{}\n\n| Arguments | Bare, us | Client, us | Difference |\n|---|---|---|---|\n",
             kind.product());
  measure("four pointers, new at each launch", false, 256);
  if (!architecture_named(kind.architecture()).tensor_maps) return;
  measure("two of them tensor maps, unchanged", true, 0);
  measure("two of them tensor maps, new at each launch", true, 256);
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) try {
  hone::run(hone::gpu::Device(hone::gpu::select_devices(argc > 1 ? argv[1] : "gpu").front()));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
