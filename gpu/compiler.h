// Kernel source to code object, with no GPU.
#pragma once

#include <memory>
#include <string>

#include "gpu/errors.h"
#include "hone/v1/device.pb.h"
#include "hone/v1/record.pb.h"

namespace hone::gpu {

struct Compiled {
  // Empty when the source did not compile; the log then says why.
  std::string code_object;
  std::string log;
  // All zero for the emulator.
  v1::Resources resources;

  [[nodiscard]] bool ok() const { return !code_object.empty(); }
};

// hipRTC, NVRTC or, for the emulator, the host's compiler. hipRTC serialises threads and aborts on
// some sources, so compile in worker processes.
class Compiler {
 public:
  virtual ~Compiler() = default;

  // Name and version as loaded, such as "NVRTC 13.0".
  [[nodiscard]] virtual std::string version() const = 0;

  // Takes self-contained C++17. There is no fast-math.
  [[nodiscard]] virtual Compiled compile(const std::string& source) const = 0;
};

// Loads the compiler for a device's vendor and architecture. Throws Unavailable when it is not
// installed or does not know that architecture.
//
// HONE_HIPRTC may give the path of the hipRTC library, and HONE_CXX the emulator's compiler.
// Otherwise the libraries are looked for under ROCM_PATH or CUDA_PATH, on the loader's path, and
// under /opt/rocm or /usr/local/cuda.
std::unique_ptr<Compiler> open_compiler(const v1::Device& target);

}  // namespace hone::gpu
