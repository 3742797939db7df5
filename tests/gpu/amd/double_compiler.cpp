// hipRTC and the code-object manager's list of targets, over the emulator's compiler.
#include <amd_comgr.h>
#include <hip/hiprtc.h>

#include <algorithm>

#include "gpu/vendors.h"
#include "tests/gpu/amd/double.h"

using hone::hip_double::Parameter;

struct _hiprtcProgram {
  std::string source;
  hone::gpu::Compiled compiled;
};

amd_comgr_status_t amd_comgr_get_isa_count(size_t* count) {
  *count = 1;
  return AMD_COMGR_STATUS_SUCCESS;
}

amd_comgr_status_t amd_comgr_get_isa_name(size_t /*index*/, const char** isa_name) {
  *isa_name = "amdgcn-amd-amdhsa--gfx90a";
  return AMD_COMGR_STATUS_SUCCESS;
}

const char* hiprtcGetErrorString(hiprtcResult /*result*/) { return "refused by the double"; }

hiprtcResult hiprtcCreateProgram(hiprtcProgram* prog, const char* src, const char* /*name*/,
                                 int /*numHeaders*/,
                                 Parameter<decltype(hiprtcCreateProgram), 4> /*headers*/,
                                 Parameter<decltype(hiprtcCreateProgram), 5> /*includeNames*/) {
  *prog = new _hiprtcProgram{src};
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* prog) {
  delete *prog;
  return HIPRTC_SUCCESS;
}

// The real one defaults to C++14, and needs a GPU unless it is told the target.
hiprtcResult hiprtcCompileProgram(hiprtcProgram prog, int numOptions,
                                  Parameter<decltype(hiprtcCompileProgram), 2> options) {
  const auto given = [&](const std::string& option) {
    return std::count(options, options + numOptions, option) == 1;
  };
  if (!given("-std=c++17") || !given("--offload-arch=" + hone::hip_double::architecture())) {
    return HIPRTC_ERROR_INVALID_OPTION;
  }
  static const auto compiler = hone::gpu::emulator::open_compiler();
  prog->compiled = compiler->compile(prog->source);
  return prog->compiled.ok() ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram prog, size_t* logSizeRet) {
  *logSizeRet = prog->compiled.log.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram prog, char* log) {
  prog->compiled.log.copy(log, std::string::npos);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram prog, size_t* codeSizeRet) {
  *codeSizeRet = prog->compiled.code_object.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram prog, char* code) {
  prog->compiled.code_object.copy(code, std::string::npos);
  return HIPRTC_SUCCESS;
}
