#include "gpu/devices.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "gpu/vendors.h"

namespace hone::gpu {
namespace {

// Without repeats, in the order given.
std::vector<size_t> parse_indices(std::string_view selector) {
  std::vector<size_t> indices;
  for (size_t start = 0; start <= selector.size();) {
    const size_t end = std::min(selector.find(',', start), selector.size());
    size_t index = 0;
    const auto parsed = std::from_chars(selector.data() + start, selector.data() + end, index);
    if (parsed.ec != std::errc{} || parsed.ptr != selector.data() + end) {
      throw std::invalid_argument(fmt::format(
          "\"{}\" is not a device: use gpu, indices such as 0,1, cpu, cpu:ARCH or auto", selector));
    }
    if (std::find(indices.begin(), indices.end(), index) == indices.end()) indices.push_back(index);
    start = end + 1;
  }
  return indices;
}

}  // namespace

std::vector<DeviceInfo> gpus() {
  std::vector<DeviceInfo> found;
  std::string reasons;
  const auto look = [&](std::string_view vendor, std::vector<DeviceInfo> (*list)()) {
    try {
      for (DeviceInfo& info : list()) found.push_back(std::move(info));
    } catch (const Error& error) {
      reasons += fmt::format("\n  {}: {}", vendor, error.what());
    }
  };
  look("AMD", amd::devices);
  look("NVIDIA", nvidia::devices);
  if (found.empty()) throw Unavailable("no GPU was found" + reasons);
  return found;
}

DeviceInfo emulated_device(std::string_view architecture) {
  architecture_named(architecture);
  DeviceInfo info{.memory_bytes = emulator::memory_bytes()};
  info.kind.set_vendor(v1::Device::EMULATOR);
  info.kind.set_architecture(std::string(architecture));
  info.kind.set_product("CPU emulator");
  info.kind.set_compute_units(8);
  return info;
}

std::vector<DeviceInfo> select_devices(std::string_view selector) {
  std::string name = absl::AsciiStrToLower(std::string(selector));
  std::erase(name, ' ');
  if (name == "gpu") return gpus();
  if (name == "cpu") return {emulated_device()};
  if (name.starts_with("cpu:")) return {emulated_device(name.substr(4))};
  if (name == "auto") {
    try {
      return gpus();
    } catch (const Unavailable&) {
      return {emulated_device()};
    }
  }

  const std::vector<size_t> indices = parse_indices(name);
  const std::vector<DeviceInfo> all = gpus();
  std::vector<DeviceInfo> chosen;
  for (const size_t index : indices) {
    if (index >= all.size()) {
      throw Unavailable(fmt::format("there is no GPU {}: the last is {}", index, all.size() - 1));
    }
    chosen.push_back(all[index]);
  }
  return chosen;
}

}  // namespace hone::gpu
