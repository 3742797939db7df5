find_package(prometheus-cpp REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hone_library(server SOURCES ${sources} LINK hone_catalog hone_health hone_tuner
             absl::synchronization spdlog::spdlog prometheus-cpp::pull ${GRPC_REFLECTION})
