#include "db/transfer.h"

#include <stdexcept>
#include <utility>

namespace hone::db {

void for_each_selected(Reader& from, const Filter& filter, Parts parts,
                       const std::function<void(v1::Record)>& visit) {
  from.for_each({}, [&](const Key& key, const v1::Record& summary) {
    if (filter && !filter(summary)) return true;
    if (const auto entry = from.find(key, parts)) visit(entry->record());
    return true;
  });
}

void Tally::count(Writer::Put put) {
  if (put == Writer::Put::added) ++added;
  if (put == Writer::Put::replaced) ++replaced;
  if (put == Writer::Put::kept) ++kept;
}

Tally merge(Reader& from, Writer& into, const Judge& judge, const Filter& filter) {
  Tally tally;
  for_each_selected(from, filter, kWhole, [&](v1::Record record) {
    try {
      validate(record);
    } catch (const std::invalid_argument& error) {
      throw Error(Error::Cause::damaged, std::string("a record is damaged: ") + error.what());
    }
    tally.count(into.put(std::move(record), judge));
  });
  return tally;
}

}  // namespace hone::db
