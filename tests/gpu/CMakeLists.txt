hone_test(gpu SOURCES compiler_test.cpp device_test.cpp emulator_test.cpp launcher_test.cpp
          LINK hone_gpu)

# The double takes Hone's symbols from the program that loads it: a process can hold only one copy
# of the messages.
add_library(hip_double MODULE amd/double_compiler.cpp amd/double_runtime.cpp)
target_include_directories(hip_double SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(hip_double PRIVATE hone_hip_headers)
add_dependencies(hip_double hone_gpu)
hone_defaults(hip_double)

hone_test(amd SOURCES amd/binding_test.cpp LINK hone_worker_main)
target_compile_definitions(amd_test PRIVATE HONE_HIP_DOUBLE="$<TARGET_FILE:hip_double>")
set_target_properties(amd_test PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(amd_test hip_double)
