find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hone_library(db SOURCES ${sources} LINK hone_proto SQLite::SQLite3 ZLIB::ZLIB PkgConfig::ZSTD
             nlohmann_json::nlohmann_json Threads::Threads)
