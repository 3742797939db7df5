file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hone_library(catalog SOURCES ${sources} LINK hone_rpc hone_db hone_kernels)
