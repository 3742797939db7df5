find_package(ONNX REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
hone_library(formats SOURCES ${sources} LINK hone_proto nlohmann_json::nlohmann_json)
target_link_libraries(hone_formats PRIVATE onnx)
