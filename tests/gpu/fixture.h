// Small kernels on the emulator, for the device layer's tests.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "gpu/compiler.h"
#include "gpu/launcher.h"

namespace hone::gpu {

// One launch of `kernel(int* output)`, whose body is given.
inline v1::Plan plan_of(const Device& device, const std::string& body, int blocks, int threads,
                        const std::string& parameters = "int* output") {
  const Compiled compiled =
      open_compiler(device.info().kind)
          ->compile(
              "using namespace hone::emulator;\n"
              "extern \"C\" __global__ void __launch_bounds__((256), 1) kernel(" +
              parameters + ") {\nconst int t = threadIdx.x, b = blockIdx.x;\n" + body + "}");
  EXPECT_TRUE(compiled.ok()) << compiled.log;

  v1::Plan plan;
  plan.set_code_object(compiled.code_object);
  plan.set_alignment_bytes(16);
  v1::Launch& launch = *plan.add_launches();
  launch.set_entry("kernel");
  for (v1::Dim3* dim : {launch.mutable_grid(), launch.mutable_block()}) {
    dim->set_y(1);
    dim->set_z(1);
  }
  launch.mutable_grid()->set_x(blocks);
  launch.mutable_block()->set_x(threads);
  launch.add_arguments()->set_role("output");
  return plan;
}

inline std::vector<int> ints_in(const Stream& stream, const Buffer& buffer) {
  std::vector<int> values(buffer.size() / sizeof(int));
  stream.download(values.data(), buffer.data(), buffer.size());
  return values;
}

// Launches on a zeroed output of `count` integers, and returns them.
inline std::vector<int> output_of(const Device& device, const v1::Plan& plan, size_t count) {
  const Stream stream(device);
  const Buffer output(device, count * sizeof(int));
  stream.fill(output.data(), 0, output.size());
  Launcher launcher(device, plan);
  launcher.bind("output", output.data());
  launcher.launch(stream);
  return ints_in(stream, output);
}

template <class Exception>
auto throws(const std::string& text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

}  // namespace hone::gpu
