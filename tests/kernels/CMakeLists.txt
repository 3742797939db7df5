file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hone_test(kernels SOURCES ${sources} LINK hone_worker_main hone_formats)
