hone_library(worker_main SOURCES worker_main.cpp LINK hone_tuner GTest::gmock)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
hone_test(tuner SOURCES ${sources} toy.cpp LINK hone_worker_main)
hone_embed(tuner_test hone::test toy.hip ${PROJECT_SOURCE_DIR}/tuner/device/numbers.h)
