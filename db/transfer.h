// Moving records between databases. Memory does not grow with their number.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>

#include "db/store.h"

namespace hone::db {

// Sees a record without its large parts. An empty filter takes everything.
using Filter = std::function<bool(const v1::Record&)>;

// The records that `filter` takes, with `parts`, in the order of their keys.
void for_each_selected(Reader& from, const Filter& filter, Parts parts,
                       const std::function<void(v1::Record)>& visit);

struct Tally {
  int64_t added = 0;
  int64_t replaced = 0;
  int64_t kept = 0;

  void count(Writer::Put put);
};

// Keeps the better record of each key. Throws Error if one of `from` is damaged.
Tally merge(Reader& from, Writer& into, const Judge& judge, const Filter& filter = {});

// Merges whatever is still sound in a damaged database, and passes over the rest.
Tally salvage(Reader& from, Writer& into, const Judge& judge, const Filter& filter = {});

// One line a record, sorted by key. Without code there are neither code objects nor sources, and
// the file is for reading only.
void export_lines(Reader& from, std::ostream& out, bool with_code = true,
                  const Filter& filter = {});

// Merges an export. Throws std::invalid_argument, naming `name` and the line, if it is cut short or
// altered; the caller then does not commit.
Tally import_lines(std::istream& in, const std::string& name, Writer& into, const Judge& judge);

}  // namespace hone::db
