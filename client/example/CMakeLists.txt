cmake_minimum_required(VERSION 3.22)
project(hone_example LANGUAGES CXX)

find_package(hone REQUIRED)
add_executable(matmul matmul.cpp)
target_link_libraries(matmul PRIVATE hone::client)
