add_test(NAME cluster.shards COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/shards.sh $<TARGET_FILE_DIR:hone>)
