#pragma once

#include "gpu/emulator/abi.h"
#include "gpu/launch_shape.h"

namespace hone::gpu::emulator {

using hone::emulator::Context;
using hone::emulator::Entry;

// Runs a grid on the calling thread: one cluster after another, each GPU thread on a fiber. Throws
// Error for a deadlock, a misused barrier or a write beside shared memory.
void run_grid(Context& context, const Entry& entry, const LaunchShape& shape, int wave_size,
              void** arguments);

}  // namespace hone::gpu::emulator
