#include "gpu/compiler.h"

#include "gpu/vendors.h"

namespace hone::gpu {

std::unique_ptr<Compiler> open_compiler(const v1::Device& target) {
  switch (target.vendor()) {
    case v1::Device::AMD:
      return amd::open_compiler(target.architecture());
    case v1::Device::NVIDIA:
      return nvidia::open_compiler(target.architecture());
    case v1::Device::EMULATOR:
      return emulator::open_compiler();
    default:
      throw std::invalid_argument("the device has no vendor");
  }
}

}  // namespace hone::gpu
