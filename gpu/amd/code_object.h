#pragma once

#include <string_view>

#include "hone/v1/record.pb.h"

namespace hone::gpu::amd {

// The most that any kernel uses, from an .hsaco's metadata note. Throws Error if it is truncated.
v1::Resources read_resources(std::string_view code_object);

}  // namespace hone::gpu::amd
