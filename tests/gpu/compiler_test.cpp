#include <cstdlib>

#include "tests/gpu/fixture.h"

namespace hone::gpu {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

v1::Device target(v1::Device::Vendor vendor, const std::string& architecture) {
  v1::Device device;
  device.set_vendor(vendor);
  device.set_architecture(architecture);
  return device;
}

// The second kernel indexes an array at run time, which puts it in scratch memory.
void expect_resources(const Compiler& compiler) {
  const Compiled compiled = compiler.compile(R"(
    extern "C" __global__ void __launch_bounds__(64) first(float* x) {
      __shared__ float tile[64];
      tile[threadIdx.x] = x[threadIdx.x];
      __syncthreads();
      if constexpr (true) x[threadIdx.x] = tanhf(tile[63 - threadIdx.x]);
    }
    extern "C" __global__ void __launch_bounds__(64) second(int* x) {
      volatile int table[256];
      for (int i = 0; i < x[0]; ++i) table[i] = x[i];
      x[0] = table[x[1]];
    })");
  ASSERT_TRUE(compiled.ok()) << compiled.log;
  EXPECT_THAT(compiled.code_object, StartsWith("\177ELF"));
  EXPECT_GT(compiled.resources.vector_registers(), 0);
  EXPECT_EQ(compiled.resources.shared_bytes(), 256);
  EXPECT_GE(compiled.resources.scratch_bytes(), 1024);
  EXPECT_EQ(compiled.resources.spilled_registers(), 0);
}

void expect_diagnostic(const Compiler& compiler) {
  const Compiled compiled = compiler.compile("\n__device__ int f() { return undeclared; }");
  EXPECT_FALSE(compiled.ok());
  EXPECT_THAT(compiled.log, testing::ContainsRegex("[:(]2[:)].*undeclared"));
}

TEST(HostCompiler, ReportsErrorsAtTheSourcesOwnLines) {
  const auto compiler = open_compiler(emulated_device().kind);
  EXPECT_THAT(compiler->version(), StartsWith("g++ "));
  expect_diagnostic(*compiler);
}

TEST(HipRtc, CompilesWithNoGpu) {
  const auto compiler = open_compiler(target(v1::Device::AMD, "gfx90a:sramecc+:xnack-"));
  EXPECT_THAT(compiler->version(), testing::ContainsRegex("^hipRTC [5-9]"));
  expect_resources(*compiler);
  expect_diagnostic(*compiler);
}

TEST(HipRtc, NamesTheTargetsThatItKnows) {
  EXPECT_THAT([] { open_compiler(target(v1::Device::AMD, "gfx9999")); },
              throws<Unavailable>("gfx90a"));
}

#ifdef HONE_WITH_CUDA
TEST(Nvrtc, CompilesWithNoGpu) {
  const auto compiler = open_compiler(target(v1::Device::NVIDIA, "sm_90"));
  EXPECT_THAT(compiler->version(), StartsWith("NVRTC 1"));
  expect_resources(*compiler);
  expect_diagnostic(*compiler);
  const Compiled hopper_only = compiler->compile(
      R"(extern "C" __global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })");
  EXPECT_THAT(hopper_only.log, HasSubstr("sm_90a"));
  EXPECT_TRUE(hopper_only.ok());
}

TEST(Nvrtc, NamesTheTargetsThatItKnows) {
  EXPECT_THAT([] { open_compiler(target(v1::Device::NVIDIA, "sm_11")); },
              throws<Unavailable>("sm_90"));
}
#endif

}  // namespace
}  // namespace hone::gpu
