find_package(Python3 REQUIRED)
add_test(NAME bench.report COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_report.py)
set_tests_properties(
  bench.report PROPERTIES ENVIRONMENT
                          "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench;HONE=$<TARGET_FILE:hone>")
