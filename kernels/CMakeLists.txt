file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB device_headers CONFIGURE_DEPENDS device/*.h device/arch/*.h */kernel*.h)

hone_library(kernels SOURCES ${sources} LINK hone_proto)
hone_embed(hone_kernels hone::kernels ${device_headers})
