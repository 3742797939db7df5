// What each binding provides. A binding that was not built throws Unavailable.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/compiler.h"
#include "gpu/runtime.h"

namespace hone::gpu {

namespace amd {
std::vector<DeviceInfo> devices();
std::shared_ptr<Runtime> open_runtime(int ordinal);
std::unique_ptr<Compiler> open_compiler(const std::string& architecture);
}  // namespace amd

namespace nvidia {
std::vector<DeviceInfo> devices();
std::shared_ptr<Runtime> open_runtime(int ordinal);
std::unique_ptr<Compiler> open_compiler(const std::string& architecture);
}  // namespace nvidia

namespace emulator {
int64_t memory_bytes();
std::shared_ptr<Runtime> open_runtime(const std::string& architecture);
std::unique_ptr<Compiler> open_compiler();
}  // namespace emulator

}  // namespace hone::gpu
