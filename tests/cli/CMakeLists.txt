file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hone_test(cli SOURCES ${sources} LINK hone_formats hone_samples)
target_compile_definitions(cli_test PRIVATE HONE_PROGRAM="$<TARGET_FILE:hone>")
add_dependencies(cli_test hone)
