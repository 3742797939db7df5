include(CMakeFindDependencyMacro)
find_dependency(Protobuf)
include(${CMAKE_CURRENT_LIST_DIR}/hone-targets.cmake)
