#pragma once

#include "db/sqlite.h"

namespace hone::db {

// Throws Error unless the file is a Hone database of the version that this build writes.
void require_current_schema(Connection& connection);

// Brings an empty file or an older database to that version. Anything else is left untouched.
void migrate(Connection& connection);

}  // namespace hone::db
