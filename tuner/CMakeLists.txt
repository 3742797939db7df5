set(generated ${PROJECT_BINARY_DIR}/generated)
set(stem ${generated}/tuner/workers/worker)
add_custom_command(
  OUTPUT ${stem}.pb.cc ${stem}.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto -I ${PROJECT_SOURCE_DIR} --cpp_out
          ${generated} tuner/workers/worker.proto
  DEPENDS workers/worker.proto)
set_source_files_properties(${stem}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB sources CONFIGURE_DEPENDS *.cpp runner/*.cpp workers/*.cpp)
hone_library(tuner SOURCES ${sources} ${stem}.pb.cc LINK hone_gpu hone_kernels hone_proto
             Threads::Threads)
set_source_files_properties(search.cpp PROPERTIES COMPILE_DEFINITIONS
                                                  HONE_VERSION="${PROJECT_VERSION}")
hone_embed(hone_tuner hone::tuner device/numbers.h device/arguments.h device/grid.hip
           device/data.hip device/reference.hip device/check.hip)
