// Kinds of device: when two are the same, and what people call them.
#pragma once

#include <string>
#include <string_view>

#include "hone/v1/device.pb.h"

namespace hone {

// Whether code and records made for one serve the other.
bool same_kind(const v1::Device& a, const v1::Device& b);

// "NVIDIA H100 80GB HBM3 (sm_90, 132 CUs)", or "cpu:sm_90 (...)" for the emulator.
std::string device_name(const v1::Device& device);

// Whether `name` is the device's name, its architecture with or without features, or part of its
// product name. The emulator answers only to its name, "cpu" and "cpu:ARCH", never for a GPU.
bool answers_to(const v1::Device& device, std::string_view name);

}  // namespace hone
