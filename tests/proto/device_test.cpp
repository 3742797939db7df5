#include "proto/device.h"

#include <gtest/gtest.h>

#include "proto/architecture.h"

namespace hone {
namespace {

v1::Device mi300x() {
  v1::Device device;
  device.set_vendor(v1::Device::AMD);
  device.set_architecture("gfx942:sramecc+:xnack-");
  device.set_product("AMD Instinct MI300X");
  return device;
}

TEST(DeviceName, TheEmulatorNeverAnswersForAGpu) {
  v1::Device emulator = mi300x();
  emulator.set_vendor(v1::Device::EMULATOR);
  for (const std::string& name :
       {std::string("GFX942"), std::string("mi300"), device_name(mi300x())}) {
    EXPECT_TRUE(answers_to(mi300x(), name)) << name;
    EXPECT_FALSE(answers_to(emulator, name)) << name;
  }
  for (const std::string& name :
       {std::string("cpu"), std::string("cpu:gfx942"), device_name(emulator)}) {
    EXPECT_TRUE(answers_to(emulator, name)) << name;
    EXPECT_FALSE(answers_to(mi300x(), name)) << name;
  }
  EXPECT_FALSE(answers_to(mi300x(), "gfx94"));
}

TEST(Architecture, FollowsFromItsName) {
  EXPECT_EQ(architecture_named(mi300x().architecture()).wave_size, 64);
  EXPECT_EQ(architecture_named("gfx90a").shared_bytes_a_block, 65'536);
  EXPECT_EQ(architecture_named("gfx1100").wave_size, 32);
  EXPECT_EQ(architecture_named("sm_90a").shared_bytes_a_block, 232'448);
  EXPECT_EQ(architecture_named("sm_86").max_cluster, 1);
  for (const char* name : {"", "gfx", "sm_9", "sm_-90", "gfx942 ", "H100"}) {
    EXPECT_THROW(architecture_named(name), std::invalid_argument) << name;
  }
}

}  // namespace
}  // namespace hone
