file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hone_library(formats SOURCES ${sources} LINK hone_proto nlohmann_json::nlohmann_json)
