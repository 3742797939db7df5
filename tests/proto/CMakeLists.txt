hone_test(proto SOURCES config_test.cpp device_test.cpp problem_test.cpp tensors_test.cpp
          LINK hone_proto)
