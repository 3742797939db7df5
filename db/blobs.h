// Code objects, sources and lists of candidates: compressed, and stored once however often used.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "db/sqlite.h"

namespace hone::db {

// Counts one more use and returns the blob's id, which is 0 for no data. Blobs with one `base_name`
// are stored as their differences from the first of them.
int64_t acquire_blob(Connection& connection, std::string_view data,
                     std::string_view base_name = {});

void release_blob(Connection& connection, int64_t id);

std::string read_blob(Connection& connection, int64_t id);

}  // namespace hone::db
