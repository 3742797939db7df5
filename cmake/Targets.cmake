# The few shapes that Hone's targets take.

function(hone_defaults target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
endfunction()

# hone_library(NAME SOURCES ... LINK ...) makes the static library hone_NAME.
function(hone_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_library(hone_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(hone_${name} PUBLIC ${ARG_LINK})
  hone_defaults(hone_${name})
endfunction()

# hone_test(NAME SOURCES ... LINK ...) makes the GoogleTest program NAME_test.
function(hone_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${ARG_LINK} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE HONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  hone_defaults(${name}_test)
  # GCC 12 sees an overlap that is not there when it optimises GoogleTest's printers.
  target_compile_options(${name}_test PRIVATE $<$<CONFIG:Release>:-Wno-restrict>)
  include(GoogleTest)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

# hone_embed(TARGET NAMESPACE FILE...) defines, in TARGET,
#   const std::map<std::string_view, std::string_view>& NAMESPACE::embedded_files();
# which maps each file's path from the project's root to its text.
function(hone_embed target namespace)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded.cpp)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]" OUTPUT_VARIABLE files)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DNAMESPACE=${namespace}
            -DOUTPUT=${output} "-DFILES=${files}" -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
