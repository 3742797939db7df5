#include "proto/device.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

namespace hone {
namespace {

// "gfx942:sramecc+:xnack-" is within "gfx942".
bool within(const std::string& whole, const std::string& head) {
  return absl::StartsWithIgnoreCase(whole + ':', head + ':');
}

}  // namespace

bool same_kind(const v1::Device& a, const v1::Device& b) {
  return a.vendor() == b.vendor() && a.architecture() == b.architecture() &&
         a.product() == b.product() && a.compute_units() == b.compute_units();
}

std::string device_name(const v1::Device& device) {
  if (device.vendor() == v1::Device::EMULATOR) {
    return fmt::format("cpu:{} ({}, {} CUs)", device.architecture(), device.product(),
                       device.compute_units());
  }
  return fmt::format("{} ({}, {} CUs)", device.product(), device.architecture(),
                     device.compute_units());
}

bool answers_to(const v1::Device& device, std::string_view name) {
  const std::string wanted = absl::AsciiStrToLower(std::string(name));
  if (absl::EqualsIgnoreCase(device_name(device), wanted)) return true;
  if (device.vendor() == v1::Device::EMULATOR)
    return within("cpu:" + device.architecture(), wanted);
  return within(device.architecture(), wanted) ||
         absl::StrContains(absl::AsciiStrToLower(device.product()), wanted);
}

}  // namespace hone
