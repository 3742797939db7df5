#include <numeric>

#include "tests/gpu/fixture.h"

namespace hone::gpu {
namespace {

using testing::Each;
using testing::ElementsAre;

class Emulated : public testing::Test {
 protected:
  v1::Plan plan(const std::string& body, int blocks, int threads, int shared_bytes = 0,
                int cluster_blocks = 0) {
    v1::Plan result = plan_of(device, body, blocks, threads);
    result.mutable_launches(0)->set_shared_bytes(shared_bytes);
    result.mutable_launches(0)->set_cluster_blocks(cluster_blocks);
    return result;
  }

  auto running(const v1::Plan& plan) {
    return [this, plan] { output_of(device, plan, 1); };
  }

  Device device{emulated_device()};
};

TEST_F(Emulated, VisitsEveryThreadOfEveryAxisOnce) {
  v1::Plan grid = plan(R"(
    const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + t;
    const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + b;
    output[block * 30 + thread] += block * 30 + thread;)",
                       4, 5);
  v1::Launch& launch = *grid.mutable_launches(0);
  launch.mutable_grid()->set_y(2);
  launch.mutable_grid()->set_z(3);
  launch.mutable_block()->set_y(3);
  launch.mutable_block()->set_z(2);
  std::vector<int> expected(720);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(output_of(device, grid, expected.size()), expected);
}

TEST_F(Emulated, RunsLargeGrids) {
  EXPECT_THAT(output_of(device, plan("__syncthreads(); atomicAdd(output, 1);", 70000, 32), 1),
              ElementsAre(70000 * 32));
}

TEST_F(Emulated, ReturnedThreadsLeaveTheBarrier) {
  const auto reverse = plan(R"(
    if (t >= 3) return;
    int* shared = (int*)shared_memory();
    shared[t] = t;
    __syncthreads();
    output[t] = shared[2 - t];)",
                            1, 64, 12);
  EXPECT_THAT(output_of(device, reverse, 3), ElementsAre(2, 1, 0));
}

TEST_F(Emulated, EachBlockStartsWithPoisonedAlignedSharedMemory) {
  const auto read = plan(R"(
    int* shared = (int*)shared_memory();
    output[b] = (long)shared % 1024 + shared[24];
    shared[24] = 7;)",
                         3, 1, 100);
  EXPECT_THAT(output_of(device, read, 3), Each(-1));
}

TEST_F(Emulated, WavesHaveTheArchitecturesSize) {
  for (const auto& [architecture, size] :
       {std::pair{"sm_90", 32}, {"gfx942:xnack-", 64}, {"gfx90a", 64}, {"gfx1201", 32}}) {
    const Device imitated(emulated_device(architecture));
    const auto rotate = plan_of(imitated, "constexpr int size = " + std::to_string(size) + R"(;
      int value = t;
      for (int i = 0; i < 3; ++i) value = ((const int*)wave_gather(&value, 4))[(t + 1) % size];
      output[t] = value;)",
                                1, 128);
    const std::vector<int> got = output_of(imitated, rotate, 128);
    for (int t = 0; t < 128; ++t) EXPECT_EQ(got[t], t / size * size + (t + 3) % size);
  }
}

TEST_F(Emulated, BlocksOfAClusterReadEachOther) {
  const auto swap = plan(R"(
    *(int*)shared_memory() = b;
    cluster_sync();
    output[b] = *(int*)cluster_shared_memory(1 - b % 2);
    cluster_sync();)",
                         4, 32, 4, 2);
  EXPECT_THAT(output_of(device, swap, 4), ElementsAre(1, 0, 3, 2));
}

TEST_F(Emulated, NamedBarriersAndSpinWaitsOrderThreads) {
  const auto relay = plan(R"(
    if (t < 32) {
      while (output[1] == 0) yield();
      output[2] = output[1] + 1;
    } else {
      atomicAdd(output, 1);
      barrier(3, 64);
      if (t == 32) output[1] = output[0];
    })",
                          1, 96);
  EXPECT_THAT(output_of(device, relay, 3), ElementsAre(64, 64, 65));
}

TEST_F(Emulated, ReportsMisuseAndCarriesOn) {
  EXPECT_THAT(running(plan("if (t) __syncthreads(); else barrier(1, 2);", 1, 2)),
              throws<Error>("deadlock"));
  EXPECT_THAT(running(plan("while (!*output) yield();", 1, 2)), throws<Error>("spin wait"));
  EXPECT_THAT(running(plan("shared_memory()[100] = 0;", 1, 1, 100)), throws<Error>("outside"));
  EXPECT_THAT(running(plan("if (b) *output = *cluster_shared_memory(0);", 2, 1, 4, 2)),
              throws<Error>("has ended"));
  EXPECT_THAT(output_of(device, plan("*output = sqrtf(expf(t) + 8);", 1, 1), 1), ElementsAre(3));
}

TEST_F(Emulated, BadAccessesKillTheProcess) {
  EXPECT_DEATH(running(plan("output[64] = 1;", 1, 1))(), "");
  EXPECT_DEATH(
      running(plan("struct alignas(16) V { int x[4]; }; ((V*)(output + 1))->x[0] = 1;", 1, 1))(),
      "");
}

}  // namespace
}  // namespace hone::gpu
