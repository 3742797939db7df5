#include "proto/device.h"

#include "tests/gpu/fixture.h"

namespace hone::gpu {
namespace {

TEST(Devices, SelectsTheEmulatorByArchitecture) {
  EXPECT_EQ(select_devices("cpu").at(0).kind.architecture(), "sm_90");
  const v1::Device kind = select_devices("CPU:gfx942").at(0).kind;
  EXPECT_EQ(kind.vendor(), v1::Device::EMULATOR);
  EXPECT_TRUE(same_kind(kind, emulated_device("gfx942").kind));
  EXPECT_FALSE(same_kind(kind, emulated_device().kind));
}

TEST(Devices, RefusesBadSelectors) {
  for (const char* selector : {"", "tpu", "0,", "-1", "1x", "cpu:", "cpu:gfx", "cpu:sm_9 0;"}) {
    EXPECT_THROW(select_devices(selector), std::invalid_argument) << selector;
  }
  EXPECT_THROW(select_devices("4096"), Unavailable);
}

TEST(Devices, AutoAlwaysFindsOne) { EXPECT_FALSE(select_devices("auto").empty()); }

TEST(Device, CopiesAndFills) {
  const Device device(emulated_device());
  const Stream stream(device);
  const Buffer buffer(device, 16);
  const std::vector<int> values{1, 2};
  stream.fill(buffer.data(), 0xff, 16);
  stream.upload(buffer.data(), values.data(), 8);
  stream.copy(buffer.data() + 12, buffer.data(), 4);
  EXPECT_THAT(ints_in(stream, buffer), testing::ElementsAre(1, 2, -1, 1));
}

TEST(Device, LaunchesAKernelThatTakesALargeStruct) {
  const Device device(emulated_device());
  const Stream stream(device);
  const Buffer buffer(device, 8);
  const Module module(device, open_compiler(device.info().kind)
                                  ->compile(R"(
    struct Table { int values[100]; };
    extern "C" __global__ void last(Table table, int* output) {
      output[blockIdx.x] = table.values[98 + blockIdx.x];
    })")
                                  .code_object);
  std::array<int, 100> table{};
  table[98] = 5;
  table[99] = 6;
  void* output = buffer.data();
  std::array<void*, 2> arguments{table.data(), &output};
  stream.launch(module.function("last"), 2, 1, arguments.data());
  EXPECT_THAT(ints_in(stream, buffer), testing::ElementsAre(5, 6));
}

TEST(Device, RunningOutOfMemoryIsItsOwnError) {
  const Device device(emulated_device());
  const int64_t free = device.free_bytes();
  {
    const Buffer most(device, free - (1 << 20));
    EXPECT_THAT([&] { Buffer(device, 2 << 20); }, throws<OutOfMemory>("2097152 bytes wanted"));
  }
  EXPECT_EQ(device.free_bytes(), free);
}

TEST(Device, AFailedCaptureLeavesTheStreamUsable) {
  const Device device(emulated_device());
  const Stream stream(device);
  const Event start(device);
  const Event end(device);
  EXPECT_THAT([&] { Graph(stream, [&] { start.record(stream); }); }, throws<Error>("capture"));
  start.record(stream);
  end.record(stream);
  EXPECT_GE(end.microseconds_since(start), 0);
}

}  // namespace
}  // namespace hone::gpu
