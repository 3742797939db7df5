#include "kernels/target.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "kernels/arithmetic.h"
#include "kernels/kernels.h"

namespace hone::kernels {
namespace {

// Every compute unit here is four SIMDs, each with a quarter of the registers.
constexpr int kSimds = 4;

void describe_nvidia(Target& target, std::string_view architecture) {
  const int sm = target.sm;
  if (sm < 80) {
    throw std::invalid_argument(std::string(architecture) + ": NVIDIA GPUs need sm_80 or later");
  }
  target.header = "kernels/device/arch/nvidia.h";
  target.hopper_header = "kernels/device/arch/hopper.h";
  // The driver keeps this much for each block.
  target.shared_bytes_a_unit += 1024;
  target.threads_a_unit = sm == 80 || sm == 90 || sm / 10 == 10 ? 2048 : 1536;
  target.tile_16_bit = {"MmaSyncTile", 8, 2, 8, 4, 8, 4, 1300, 2};
  target.tile_tf32 = {"MmaSyncTile", 8, 2, 8, 4, 4, 4, 650, 4};
  if (sm == 90) target.tile_f32 = {"MmaF64Tile", 8, 2, 8, 4, 4, 4, 128, 2, 2};
  target.async_copy = true;
  target.dependent_launch = sm >= 90;
  target.wgmma = sm == 90;
}

void describe_amd(Target& target, std::string_view architecture) {
  const std::string_view name = processor_of(architecture);
  target.header = "kernels/device/arch/amd.h";
  target.register_excess = 1.7;
  if (name == "gfx90a" || name.starts_with("gfx94") || name == "gfx950") {
    target.registers_a_unit = 128 << 10;
    target.tile_16_bit = {"MfmaTile", 16, 1, 16, 4, 8, 2, name == "gfx90a" ? 512 : 1024, 2};
    target.tile_f32 = {"MfmaTile", 16, 1, 16, 4, 4, 2, 128, 4};
  } else if (name.starts_with("gfx11")) {
    target.tile_16_bit = {"WmmaTile", 16, 1, 16, 1, 16, 1, 512, 1};
  } else if (name.starts_with("gfx120")) {
    target.tile_16_bit = {"WmmaTile", 16, 1, 16, 2, 8, 1, 1024, 1};
  }
}

}  // namespace

Target::Target(const v1::Device& device)
    : Architecture(architecture_named(device.architecture())),
      compute_units(std::max(1, device.compute_units())) {
  (sm > 0 ? describe_nvidia : describe_amd)(*this, device.architecture());
  if (device.vendor() == v1::Device::EMULATOR) {
    header = "kernels/device/arch/emulator.h";
    hopper_header = "kernels/device/arch/emulator_hopper.h";
  }
}

int usable_units(const Target& target, int cluster) {
  if (cluster <= 2) return target.compute_units;
  return std::max(1, target.compute_units * 10 / 11 / cluster) * cluster;
}

int resident_blocks(const Target& target, int threads, int registers, int64_t shared_bytes) {
  const int64_t waves = ceil_div(threads, target.wave_size);
  const int64_t waves_by_registers =
      target.registers_a_unit / kSimds / target.wave_size / round_up(registers, 8) * kSimds;
  const int64_t reserved_bytes = target.shared_bytes_a_unit - target.shared_bytes_a_block;
  return static_cast<int>(std::min(
      {int64_t{32}, waves_by_registers / waves, target.threads_a_unit / (waves * target.wave_size),
       target.shared_bytes_a_unit / std::max<int64_t>(1, shared_bytes + reserved_bytes)}));
}

int register_limit(const Target& target, int threads, int resident) {
  const int64_t waves_a_simd = ceil_div(ceil_div(threads, target.wave_size) * resident, kSimds);
  const int64_t share = target.registers_a_unit / kSimds / target.wave_size / waves_a_simd;
  return static_cast<int>(std::min<int64_t>(248, share / 8 * 8));
}

v1::Device nominal_device(std::string_view architecture) {
  // As the runtimes count them: an RDNA unit is a pair of compute units.
  constexpr std::array<std::pair<std::string_view, int>, 8> units{{{"sm_80", 108},
                                                                   {"sm_90", 132},
                                                                   {"gfx90a", 104},
                                                                   {"gfx942", 304},
                                                                   {"gfx950", 256},
                                                                   {"gfx1100", 48},
                                                                   {"gfx1151", 20},
                                                                   {"gfx1201", 32}}};
  v1::Device device;
  device.set_vendor(architecture.starts_with("gfx") ? v1::Device::AMD : v1::Device::NVIDIA);
  device.set_architecture(architecture == "sm_90a" ? "sm_90" : std::string(architecture));
  device.set_compute_units(64);
  for (const auto& [name, count] : units) {
    if (architecture.starts_with(name)) device.set_compute_units(count);
  }
  const Target known(device);
  return device;
}

}  // namespace hone::kernels
