#include "db/device_name.h"

#include <fmt/core.h>

#include <cctype>

namespace hone::db {
namespace {

std::string folded(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

// "gfx942:sramecc+:xnack-" is within "gfx942".
bool within(const std::string& whole, const std::string& head) {
  return (whole + ':').starts_with(head + ':');
}

}  // namespace

std::string device_name(const v1::Device& device) {
  if (device.vendor() == v1::Device::EMULATOR) {
    return fmt::format("cpu:{} ({}, {} CUs)", device.architecture(), device.product(),
                       device.compute_units());
  }
  return fmt::format("{} ({}, {} CUs)", device.product(), device.architecture(),
                     device.compute_units());
}

bool answers_to(const v1::Device& device, std::string_view name) {
  const std::string wanted = folded(name);
  const std::string architecture = folded(device.architecture());
  if (wanted == folded(device_name(device))) return true;
  if (device.vendor() == v1::Device::EMULATOR) return within("cpu:" + architecture, wanted);
  return within(architecture, wanted) || folded(device.product()).find(wanted) != std::string::npos;
}

}  // namespace hone::db
