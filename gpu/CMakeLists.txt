# Only the vendors' headers are needed here: their libraries are loaded at run time.
find_package(Boost CONFIG REQUIRED COMPONENTS context)
find_path(HONE_HIP_INCLUDE hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm
          PATH_SUFFIXES include REQUIRED)
find_path(HONE_COMGR_INCLUDE amd_comgr.h HINTS ENV ROCM_PATH /opt/rocm
          PATH_SUFFIXES include include/amd_comgr amd_comgr REQUIRED)
find_package(CUDAToolkit 12 QUIET)

add_library(hone_hip_headers INTERFACE)
target_include_directories(hone_hip_headers SYSTEM INTERFACE ${HONE_HIP_INCLUDE}
                           ${HONE_COMGR_INCLUDE})
target_compile_definitions(hone_hip_headers INTERFACE __HIP_PLATFORM_AMD__
                           __HIP_DISABLE_CPP_FUNCTIONS__)

set(amd amd/compiler.cpp amd/runtime.cpp)
if(CUDAToolkit_FOUND)
  set(nvidia nvidia/compiler.cpp nvidia/runtime.cpp)
else()
  set(nvidia nvidia/absent.cpp)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp emulator/*.cpp)
hone_library(gpu SOURCES ${sources} ${amd} amd/code_object.cpp ${nvidia} LINK hone_proto)
target_link_libraries(hone_gpu PRIVATE $<BUILD_INTERFACE:hone_hip_headers> Boost::context
                      nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
hone_embed(hone_gpu hone::gpu::emulator emulator/abi.h emulator/prelude.hip)
if(CUDAToolkit_FOUND)
  target_include_directories(hone_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(hone_gpu INTERFACE HONE_WITH_CUDA)
endif()

# HIP's headers define macros that no other file should see.
set_source_files_properties(${amd} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Every emulated thread passes through the scheduler, and sanitizers cannot follow its stacks.
set_source_files_properties(emulator/scheduler.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "-O2;-fno-sanitize=all")
