if(NOT TARGET hone_kernels)
  return()
endif()

hone_test(cli SOURCES bench_test.cpp compile_test.cpp daemon_test.cpp program.cpp run_test.cpp
                      tune_test.cpp usage_test.cpp LINK hone_formats)
target_compile_definitions(cli_test PRIVATE HONE_PROGRAM="$<TARGET_FILE:hone>")
add_dependencies(cli_test hone)
