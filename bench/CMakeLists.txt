if(TARGET hone_kernels)
  add_subdirectory(tuner)
endif()
