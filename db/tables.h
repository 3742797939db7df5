// Exports for other programs to read. They do not import.
#pragma once

#include <iosfwd>

#include "db/transfer.h"

namespace hone::db {

// One row a record.
void export_csv(Reader& from, std::ostream& out, const Filter& filter = {});

// A record's candidates in the Open Autotuning "T4" results format.
void export_t4(const v1::Record& record, std::ostream& out);

}  // namespace hone::db
