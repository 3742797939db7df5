set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

foreach(name problem device plan record)
  set(stem ${generated}/hone/v1/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out ${generated}
            hone/v1/${name}.proto
    DEPENDS hone/v1/${name}.proto)
  list(APPEND messages ${stem}.pb.cc)
endforeach()
set_source_files_properties(${messages} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hone_library(proto SOURCES ${sources} ${messages} LINK protobuf::libprotobuf fmt::fmt
             absl::strings OpenSSL::Crypto)
target_include_directories(hone_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)

add_subdirectory(rpc)
