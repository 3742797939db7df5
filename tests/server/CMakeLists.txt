hone_library(test_client SOURCES child.cpp client.cpp LINK hone_health hone_rpc hone_samples)
hone_library(quick_backend SOURCES quick_backend.cpp LINK hone_server hone_test_client)
hone_test(server SOURCES listener_test.cpp lookup_test.cpp queue_test.cpp LINK hone_quick_backend)

add_executable(test_daemon daemon.cpp ../tuner/toy.cpp)
hone_defaults(test_daemon)
hone_embed(test_daemon hone::test ${PROJECT_SOURCE_DIR}/tests/tuner/toy.hip
           ${PROJECT_SOURCE_DIR}/tuner/device/numbers.h)
target_link_libraries(test_daemon PRIVATE hone_quick_backend GTest::gtest)

hone_test(fault SOURCES fault_test.cpp LINK hone_quick_backend)
target_compile_definitions(fault_test PRIVATE TEST_DAEMON="$<TARGET_FILE:test_daemon>")
add_dependencies(fault_test test_daemon)
