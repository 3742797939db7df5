include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

hone_library(client_static SOURCES client.cpp daemon.cpp database.cpp kernel.cpp
             LINK hone_catalog hone_gpu)

# What is installed: one shared library, which holds the messages and the device layer whole.
set(whole hone_client_static hone_rpc hone_proto hone_gpu)
list(TRANSFORM whole REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
add_library(hone_client SHARED c_api.cpp ${whole})
add_library(hone::client ALIAS hone_client)
hone_defaults(hone_client)
target_link_libraries(hone_client PUBLIC protobuf::libprotobuf PRIVATE hone_client_static)
target_compile_features(hone_client PUBLIC cxx_std_20)
target_include_directories(hone_client INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(hone_client PROPERTIES EXPORT_NAME client VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS hone_client EXPORT hone COMPONENT client)

# Installed headers live under hone/, so that "gpu/device.h" stays free for the user's own project.
set(staged ${CMAKE_CURRENT_BINARY_DIR}/include/hone)
foreach(header client/client.h client/kernel.h gpu/device.h gpu/devices.h gpu/errors.h
               gpu/launcher.h proto/problem.h proto/rpc/channel.h proto/tensors.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX REPLACE "#include \"(client|gpu|proto)/" "#include \"hone/\\1/" text "${text}")
  file(CONFIGURE OUTPUT ${staged}/${header} CONTENT "@text@" @ONLY)
endforeach()
install(DIRECTORY ${staged} ${PROJECT_BINARY_DIR}/generated/hone TYPE INCLUDE COMPONENT client
        FILES_MATCHING PATTERN *.h PATTERN *.grpc.pb.h EXCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/hone)
write_basic_package_version_file(hone-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT hone NAMESPACE hone:: FILE hone-targets.cmake DESTINATION ${package}
        COMPONENT client)
install(FILES hone-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/hone-config-version.cmake
        DESTINATION ${package} COMPONENT client)
