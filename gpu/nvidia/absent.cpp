// Built in place of the NVIDIA binding where there is no CUDA toolkit to take its types from.
#include "gpu/vendors.h"

namespace hone::gpu::nvidia {
namespace {

constexpr const char* not_built = "Hone was built without the CUDA toolkit (12 or later)";

}  // namespace

std::vector<DeviceInfo> devices() { throw Unavailable(not_built); }

std::shared_ptr<Runtime> open_runtime(int /*ordinal*/) { throw Unavailable(not_built); }

std::unique_ptr<Compiler> open_compiler(const std::string& /*architecture*/) {
  throw Unavailable(not_built);
}

}  // namespace hone::gpu::nvidia
