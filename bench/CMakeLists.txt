add_subdirectory(tuner)
