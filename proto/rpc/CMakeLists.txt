# The service, apart from hone_proto so that only those who speak gRPC link it.
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

set(stem ${generated}/hone/v1/service)
add_custom_command(
  OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --cpp_out ${generated} --grpc_out
          ${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} hone/v1/service.proto
  DEPENDS ../hone/v1/service.proto)
set_source_files_properties(${stem}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

hone_library(rpc SOURCES channel.cpp ${stem}.pb.cc ${stem}.grpc.pb.cc LINK hone_proto
             PkgConfig::GRPC)
