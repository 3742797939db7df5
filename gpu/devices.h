// Finding devices. Asking for GPUs initialises their driver, which does not survive fork().
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/errors.h"
#include "hone/v1/device.pb.h"

namespace hone::gpu {

struct DeviceInfo {
  v1::Device kind;
  // Among its vendor's devices, as this process sees them.
  int ordinal = 0;
  // The same in every process, whichever devices each may see. The emulator's are empty.
  std::string pci_id, uuid;
  int64_t memory_bytes = 0;
  // Touching this much memory evicts everything else from the last-level cache; 0 on the emulator.
  int64_t cache_flush_bytes = 0;
};

// AMD's GPUs, then NVIDIA's. Never empty: throws Unavailable.
std::vector<DeviceInfo> gpus();

// The CPU emulator, imitating a gfx* or sm_* architecture. Throws std::invalid_argument.
DeviceInfo emulated_device(std::string_view architecture = "sm_90");

// What `--device` names: "gpu", indices into gpus() such as "0,2", "cpu", "cpu:ARCH", or "auto"
// (the GPUs, else the emulator; telling the user is left to the caller). Never empty: throws
// std::invalid_argument for bad syntax and Unavailable for a device that is not there.
std::vector<DeviceInfo> select_devices(std::string_view selector);

}  // namespace hone::gpu
