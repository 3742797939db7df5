hone_library(samples SOURCES samples.cpp LINK hone_db)
hone_test(db SOURCES bad_files_test.cpp caching_test.cpp fixture_test.cpp store_test.cpp
          transfer_test.cpp LINK hone_samples)
