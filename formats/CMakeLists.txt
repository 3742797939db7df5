find_package(ONNX REQUIRED)
add_library(hone_onnx INTERFACE)
# Later versions put their targets in a namespace.
if(TARGET ONNX::onnx)
  target_link_libraries(hone_onnx INTERFACE ONNX::onnx)
else()
  target_link_libraries(hone_onnx INTERFACE onnx)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
hone_library(formats SOURCES ${sources} LINK hone_proto nlohmann_json::nlohmann_json)
target_link_libraries(hone_formats PRIVATE hone_onnx)
