hone_test(gpu SOURCES compiler_test.cpp device_test.cpp emulator_test.cpp launcher_test.cpp
          LINK hone_gpu)
