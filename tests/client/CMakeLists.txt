hone_test(client SOURCES client_test.cpp kernel_test.cpp LINK hone_client_static hone_samples
          hone_server hone_worker_main)

add_test(NAME ClientPackage COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh
                                    ${PROJECT_BINARY_DIR} $<TARGET_FILE:hone>)

add_test(NAME PythonClient COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python_test.sh)
set_tests_properties(
  PythonClient
  PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
             "HONE_PROGRAM=$<TARGET_FILE:hone>;HONE_LIBRARY=$<TARGET_FILE:hone_client>")
