#pragma once

#include "gpu/emulator/abi.h"
#include "hone/v1/plan.pb.h"

namespace hone::gpu::emulator {

// Throws Error for whatever cuda.h says that its encoders refuse.
hone::emulator::TensorMap encode_tensor_map(const v1::TensorMap& map, void* base);

}  // namespace hone::gpu::emulator
