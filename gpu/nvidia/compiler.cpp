// The binding to NVRTC.
#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <charconv>

#include "gpu/library.h"
#include "gpu/rtc.h"
#include "gpu/vendors.h"

namespace hone::gpu::nvidia {
namespace {

struct Nvrtc {
  using Program = nvrtcProgram;
  static constexpr auto success = NVRTC_SUCCESS;

  Library library{{.names = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"},
                   .root_variable = "CUDA_PATH",
                   .usual_root = "/usr/local/cuda",
                   .folder_in_root = "lib64"}};

  HONE_ENTRY_POINT(error_string, nvrtcGetErrorString);
  HONE_ENTRY_POINT(version, nvrtcVersion);
  HONE_ENTRY_POINT(architecture_count, nvrtcGetNumSupportedArchs);
  HONE_ENTRY_POINT(architectures, nvrtcGetSupportedArchs);
  HONE_ENTRY_POINT(create, nvrtcCreateProgram);
  HONE_ENTRY_POINT(destroy, nvrtcDestroyProgram);
  HONE_ENTRY_POINT(compile, nvrtcCompileProgram);
  HONE_ENTRY_POINT(log_size, nvrtcGetProgramLogSize);
  HONE_ENTRY_POINT(log, nvrtcGetProgramLog);
  HONE_ENTRY_POINT(code_size, nvrtcGetCUBINSize);
  HONE_ENTRY_POINT(code, nvrtcGetCUBIN);
};

// The largest N in any "N<unit>" of the log.
int most_in_log(std::string_view log, std::string_view unit) {
  int most = 0;
  for (size_t end = log.find(unit); end != std::string_view::npos; end = log.find(unit, end + 1)) {
    const size_t start = log.find_last_not_of("0123456789", end - 1) + 1;
    int value = 0;
    std::from_chars(log.data() + start, log.data() + end, value);
    most = std::max(most, value);
  }
  return most;
}

v1::Resources resources_in_log(std::string_view log) {
  v1::Resources resources;
  resources.set_vector_registers(most_in_log(log, " registers"));
  resources.set_shared_bytes(most_in_log(log, " bytes smem"));
  resources.set_scratch_bytes(most_in_log(log, " bytes stack frame"));
  resources.set_spilled_registers(most_in_log(log, " bytes spill stores") / 4);
  return resources;
}

class CudaCompiler : public Compiler {
 public:
  explicit CudaCompiler(const std::string& architecture) {
    std::pair<int, int> release;
    rtc_.version.call(&release.first, &release.second);
    version_ = fmt::format("NVRTC {}.{}", release.first, release.second);
    require_known(architecture);

    // NVRTC opens its built-ins by name alone, which fails off the loader's path.
    const std::string builtins =
        fmt::format("libnvrtc-builtins.so.{}.{}", release.first, release.second);
    const Library preloaded({.names = {rtc_.library.path().parent_path() / builtins, builtins}});

    // Hopper's wgmma exists only in the architecture-specific target.
    options_ = {"--gpu-architecture=" + (architecture == "sm_90" ? "sm_90a" : architecture),
                "--std=c++17", "--device-as-default-execution-space", "--ptxas-options=-v"};
    if (release >= std::pair{12, 4}) options_.emplace_back("--minimal");
    // The cache would start the driver in every compiling process, and hides the log of ptxas.
    if (release >= std::pair{12, 9}) options_.emplace_back("--no-cache");
  }

  [[nodiscard]] std::string version() const override { return version_; }

  [[nodiscard]] Compiled compile(const std::string& source) const override {
    Compiled compiled = compile_with(rtc_, source, options_);
    if (compiled.ok()) compiled.resources = resources_in_log(compiled.log);
    return compiled;
  }

 private:
  void require_known(const std::string& architecture) const {
    int count = 0;
    rtc_.architecture_count.call(&count);
    std::vector<int> known(count);
    rtc_.architectures.call(known.data());
    const auto matches = [&](int number) {
      const std::string name = fmt::format("sm_{}", number);
      return architecture == name || architecture == name + "a";
    };
    if (std::none_of(known.begin(), known.end(), matches)) {
      throw Unavailable(fmt::format("{} does not know {}. It knows sm_{}", version_, architecture,
                                    fmt::join(known, ", sm_")));
    }
  }

  Nvrtc rtc_;
  std::string version_;
  std::vector<std::string> options_;
};

}  // namespace

std::unique_ptr<Compiler> open_compiler(const std::string& architecture) {
  return std::make_unique<CudaCompiler>(architecture);
}

}  // namespace hone::gpu::nvidia
