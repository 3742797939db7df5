cmake_minimum_required(VERSION 3.22)
project(hone VERSION 0.1.0 DESCRIPTION "Kernel autotuning service" LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(HONE_TESTS "Build the tests and benchmarks" OFF)

include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)

if(HONE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()

foreach(folder proto gpu kernels db catalog formats tuner server client cli)
  add_subdirectory(${folder})
endforeach()

include(cmake/Packaging.cmake)

if(HONE_TESTS)
  file(GLOB suites CONFIGURE_DEPENDS tests/*/CMakeLists.txt bench/CMakeLists.txt)
  foreach(suite ${suites})
    cmake_path(GET suite PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endif()
