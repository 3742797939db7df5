#include <functional>

#include "tests/gpu/fixture.h"

namespace hone::gpu {
namespace {

using testing::ElementsAre;

TEST(Launcher, AGraphKeepsThePointersThatItCaptured) {
  const Device device(emulated_device());
  const Stream stream(device);
  const Buffer buffer(device, 32);
  Launcher launcher(device, plan_of(device, "*output += 1;", 1, 1));
  stream.fill(buffer.data(), 0, buffer.size());

  const Graph graph(stream, [&] {
    for (const int offset : {0, 16, 16}) {
      launcher.bind("output", buffer.data() + offset);
      launcher.launch(stream);
    }
  });
  EXPECT_THAT(ints_in(stream, buffer), testing::Each(0));
  graph.launch(stream);
  graph.launch(stream);
  EXPECT_THAT(ints_in(stream, buffer), ElementsAre(2, 0, 0, 0, 4, 0, 0, 0));
}

TEST(Launcher, ChecksItsPointers) {
  const Device device(emulated_device());
  const Buffer buffer(device, 32);
  Launcher launcher(device, plan_of(device, "", 1, 1));
  launcher.bind("weight", buffer.data());
  EXPECT_THAT([&] { launcher.launch(nullptr); }, throws<std::invalid_argument>("output"));
  EXPECT_THAT([&] { launcher.bind("output", buffer.data() + 8); },
              throws<std::invalid_argument>("aligned to 16"));
}

TEST(Launcher, AnEmptyPlanNeedsNoCode) {
  Launcher launcher(Device(emulated_device()), v1::Plan{});
  launcher.launch(nullptr);
  EXPECT_TRUE(launcher.roles().empty());
}

TEST(Launcher, RefusesWhatTheArchitectureCannotHold) {
  const Device hopper(emulated_device("sm_90"));
  const Device cdna(emulated_device("gfx942"));
  const v1::Plan base = plan_of(hopper, "", 16, 256);
  const auto loading = [&](const Device& device, const std::function<void(v1::Launch&)>& change) {
    v1::Plan plan = base;
    change(*plan.mutable_launches(0));
    return [device, plan] { const Launcher launcher(device, plan); };
  };
  const auto much_shared = [](v1::Launch& launch) { launch.set_shared_bytes(227 << 10); };
  const auto cluster = [](v1::Launch& launch) { launch.set_cluster_blocks(16); };
  const auto long_grid = [](v1::Launch& launch) { launch.mutable_grid()->set_x(1 << 24); };
  for (const auto& change : {+much_shared, +cluster, +long_grid}) {
    EXPECT_NO_THROW(loading(hopper, change)());
    EXPECT_THROW(loading(cdna, change)(), OverResources);
  }
  EXPECT_THAT(loading(hopper, [](auto& launch) { launch.mutable_block()->set_x(257); }),
              throws<OverResources>("the limit is 256"));
  EXPECT_THAT(loading(hopper, [](auto& launch) { launch.mutable_grid()->set_y(65536); }),
              throws<OverResources>("65535"));
  EXPECT_THAT(loading(hopper, [](auto& launch) { launch.set_cluster_blocks(3); }),
              throws<std::invalid_argument>("divide"));
  EXPECT_THAT(loading(hopper, [](auto& launch) { launch.add_arguments(); }),
              throws<Error>("[8] bytes, and is given [8, 8]"));
  EXPECT_THAT(loading(hopper, [](auto& launch) { launch.set_entry("other"); }),
              throws<Error>("other"));
}

class TensorMaps : public testing::Test {
 protected:
  TensorMaps() {
    v1::Argument& argument = *plan.mutable_launches(0)->add_arguments();
    argument.set_role("input");
    map = argument.mutable_tensor_map();
    map->set_element_bytes(2);
    map->set_swizzle_bytes(128);
    for (const int extent : {64, 5, 6, 7}) {
      map->add_extents(extent);
      map->add_box(extent);
      map->add_element_strides(1);
    }
    for (const int stride : {128, 640, 3840}) map->add_strides_bytes(stride);
  }

  std::vector<int> seen_with_inputs_at(const std::vector<int>& offsets) {
    Launcher launcher(device, plan);
    launcher.bind("output", output.data());
    for (const int offset : offsets) {
      launcher.bind("input", output.data() + offset);
      launcher.launch(stream);
    }
    return ints_in(stream, output);
  }

  Device device{emulated_device()};
  Stream stream{device};
  Buffer output{device, 16};
  v1::Plan plan = plan_of(device, R"(
    output[0] = map.base - (char*)output;
    output[1] = map.strides_bytes[2];
    output[2] = map.box[1];
    output[3] = map.lower_corner[1];)",
                          1, 1, "int* output, const __grid_constant__ TensorMap map");
  v1::TensorMap* map;
};

TEST_F(TensorMaps, FollowTheBoundPointer) {
  EXPECT_THAT(seen_with_inputs_at({16, 16, 48}), ElementsAre(48, 3840, 5, 0));
}

TEST_F(TensorMaps, CarryIm2colCorners) {
  map->clear_box();
  v1::TensorMap::Im2col& im2col = *map->mutable_im2col();
  for (const int corner : {-1, -2}) {
    im2col.add_lower_corner(corner);
    im2col.add_upper_corner(corner);
  }
  im2col.set_channels_per_pixel(64);
  im2col.set_pixels_per_column(128);
  EXPECT_THAT(seen_with_inputs_at({0}), ElementsAre(0, 3840, 0, -2));
}

TEST_F(TensorMaps, ObeyTheDriversLimits) {
  const auto encoding = [&] { seen_with_inputs_at({0}); };
  map->set_swizzle_bytes(64);
  EXPECT_THAT(encoding, throws<Error>("wider than its swizzle"));
  map->set_strides_bytes(0, 136);
  EXPECT_THAT(encoding, throws<Error>("multiple of 16"));
  map->set_box(1, 257);
  EXPECT_THAT(encoding, throws<Error>("257"));
  map->add_box(1);
  EXPECT_THAT(encoding, throws<std::invalid_argument>("rank"));
}

}  // namespace
}  // namespace hone::gpu
