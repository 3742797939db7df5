add_subdirectory(tuner)
add_subdirectory(service)
