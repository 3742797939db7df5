// The binding to hipRTC.
#include <amd_comgr.h>
#include <fmt/format.h>
#include <hip/hiprtc.h>

#include <set>

#include "gpu/amd/code_object.h"
#include "gpu/library.h"
#include "gpu/rtc.h"
#include "gpu/vendors.h"

namespace hone::gpu::amd {
namespace {

struct HipRtc {
  using Program = hiprtcProgram;
  static constexpr auto success = HIPRTC_SUCCESS;

  // Early in ROCm 5, hipRTC was part of the runtime.
  Library library{{.names = {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "libhiprtc.so",
                             "libamdhip64.so.5"},
                   .file_variable = "HONE_HIPRTC",
                   .root_variable = "ROCM_PATH",
                   .usual_root = "/opt/rocm",
                   .folder_in_root = "lib"}};

  HONE_ENTRY_POINT(error_string, hiprtcGetErrorString);
  HONE_ENTRY_POINT(create, hiprtcCreateProgram);
  HONE_ENTRY_POINT(destroy, hiprtcDestroyProgram);
  HONE_ENTRY_POINT(compile, hiprtcCompileProgram);
  HONE_ENTRY_POINT(log_size, hiprtcGetProgramLogSize);
  HONE_ENTRY_POINT(log, hiprtcGetProgramLog);
  HONE_ENTRY_POINT(code_size, hiprtcGetCodeSize);
  HONE_ENTRY_POINT(code, hiprtcGetCode);
};

struct Comgr {
  Library library;
  HONE_ENTRY_POINT(isa_count, amd_comgr_get_isa_count);
  HONE_ENTRY_POINT(isa_name, amd_comgr_get_isa_name);
};

// The code-object manager that does this hipRTC's compiling: linked to it, or installed beside it.
Library comgr_behind(const Library& rtc) {
  if (rtc.find("amd_comgr_get_isa_count") != nullptr) return rtc;
  const std::filesystem::path folder = rtc.path().parent_path();
  return Library({.names = {folder / "libamd_comgr.so.3", folder / "libamd_comgr.so.2",
                            folder / "libamd_comgr.so"}});
}

std::set<std::string, std::less<>> known_processors(const Library& rtc) {
  const Comgr comgr{comgr_behind(rtc)};
  std::set<std::string, std::less<>> processors;
  size_t count = 0;
  comgr.isa_count.call(&count);
  for (size_t index = 0; index < count; ++index) {
    const char* name = nullptr;
    if (comgr.isa_name.call(index, &name) != AMD_COMGR_STATUS_SUCCESS) continue;
    const std::string_view triple = name;  // "amdgcn-amd-amdhsa--gfx90a"
    processors.emplace(processor_of(triple.substr(triple.find("--") + 2)));
  }
  return processors;
}

// hiprtcVersion() answers 9.0 for every release, so the version comes from the file's name.
std::string version_of(const Library& rtc) {
  const std::string name = rtc.path().filename();
  const size_t suffix = name.find(".so.");
  return "hipRTC " + (suffix == std::string::npos ? rtc.path().string() : name.substr(suffix + 4));
}

class HipCompiler : public Compiler {
 public:
  explicit HipCompiler(const std::string& architecture)
      : version_(version_of(rtc_.library)),
        options_{"--offload-arch=" + architecture, "-std=c++17", "-O3"} {
    // hipRTC crashes on a target that it does not know.
    const auto known = known_processors(rtc_.library);
    if (!known.contains(processor_of(architecture))) {
      throw Unavailable(fmt::format("{} ({}) does not know {}. It knows {}", version_,
                                    rtc_.library.path().string(), architecture,
                                    fmt::join(known, ", ")));
    }
  }

  [[nodiscard]] std::string version() const override { return version_; }

  [[nodiscard]] Compiled compile(const std::string& source) const override {
    Compiled compiled = compile_with(rtc_, source, options_);
    if (compiled.ok()) compiled.resources = read_resources(compiled.code_object);
    return compiled;
  }

 private:
  HipRtc rtc_;
  std::string version_;
  std::vector<std::string> options_;
};

}  // namespace

std::unique_ptr<Compiler> open_compiler(const std::string& architecture) {
  return std::make_unique<HipCompiler>(architecture);
}

}  // namespace hone::gpu::amd
