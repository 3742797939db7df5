hone_test(formats SOURCES json_test.cpp log_test.cpp migraphx_test.cpp npy_test.cpp onnx_test.cpp
                          rewrite_test.cpp LINK hone_formats hone_onnx)

# Built only by name: `cmake --build build --target read_log_benchmark`.
add_executable(read_log_benchmark EXCLUDE_FROM_ALL read_log_benchmark.cpp)
target_link_libraries(read_log_benchmark PRIVATE hone_formats)
hone_defaults(read_log_benchmark)

# Needs clang, with -fsanitize=fuzzer-no-link,address,undefined in CMAKE_CXX_FLAGS.
option(HONE_FUZZ "Build the fuzz targets" OFF)
if(HONE_FUZZ)
  foreach(name text npy)
    add_executable(fuzz_${name} fuzz/${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE hone_formats)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    hone_defaults(fuzz_${name})
  endforeach()
endif()
