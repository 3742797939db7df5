// Built in place of the NVIDIA binding where there is no CUDA toolkit to take its types from.
#include "gpu/vendors.h"

namespace hone::gpu::nvidia {
namespace {

constexpr const char* kNotBuilt = "Hone was built without the CUDA toolkit (12 or later)";

}  // namespace

std::vector<DeviceInfo> devices() { throw Unavailable(kNotBuilt); }

std::shared_ptr<Runtime> open_runtime(int /*ordinal*/) { throw Unavailable(kNotBuilt); }

std::unique_ptr<Compiler> open_compiler(const std::string& /*architecture*/) {
  throw Unavailable(kNotBuilt);
}

}  // namespace hone::gpu::nvidia
