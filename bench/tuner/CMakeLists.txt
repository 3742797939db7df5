find_package(CLI11 REQUIRED)

foreach(name search_quality sanitize_kernels)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE hone_db hone_formats hone_tuner CLI11::CLI11)
  hone_defaults(${name})
endforeach()
