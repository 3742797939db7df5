find_package(CLI11 REQUIRED)

set(report ${PROJECT_BINARY_DIR}/generated/cli/report)
add_custom_command(
  OUTPUT ${report}.pb.cc ${report}.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} -I ${PROJECT_SOURCE_DIR}/proto --cpp_out
          ${PROJECT_BINARY_DIR}/generated cli/report.proto
  DEPENDS report.proto)
set_source_files_properties(${report}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(hone ${sources} ${report}.pb.cc)
hone_defaults(hone)
hone_embed(hone hone::cli bench_page.html check.jsonl)
target_compile_definitions(hone PRIVATE HONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(hone PRIVATE hone_client_static hone_formats hone_server CLI11::CLI11)
set_target_properties(hone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
