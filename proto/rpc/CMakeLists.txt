# The services, apart from hone_proto so that only those who speak gRPC link them.
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# hone_service(NAME FILE) makes the library hone_NAME of proto/FILE.proto.
function(hone_service name file)
  set(folder ${PROJECT_SOURCE_DIR}/proto)
  set(stem ${generated}/${file})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND protobuf::protoc -I ${folder} --cpp_out ${generated} --grpc_out ${generated}
            --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${file}.proto
    DEPENDS ${folder}/${file}.proto)
  set_source_files_properties(${stem}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  hone_library(${name} SOURCES ${stem}.pb.cc ${stem}.grpc.pb.cc LINK hone_proto PkgConfig::GRPC)
endfunction()

hone_service(rpc hone/v1/service)
target_sources(hone_rpc PRIVATE channel.cpp)

hone_service(health grpc/health/v1/health)
