#include "db/transfer.h"

#include <stdexcept>
#include <utility>

namespace hone::db {
namespace {

std::optional<v1::Record> sound_record(Reader& from, const Key& key) {
  try {
    v1::Record record = from.find(key, kWhole).value().record();
    validate(record);
    return record;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

Key next_reachable_key(Reader& from, const Key& key, Reader::Side side) {
  try {
    return from.next_key(key, side);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void for_each_selected(Reader& from, const Filter& filter, Parts parts,
                       const std::function<void(v1::Record)>& visit) {
  from.for_each({}, [&](const Key& key, const v1::Record& summary) {
    if (filter && !filter(summary)) return true;
    const bool wants_more = parts.code_object || parts.source || parts.candidates;
    visit(wants_more ? from.find(key, parts).value().record() : summary);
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

Tally salvage(Reader& from, Writer& into, const Judge& judge, const Filter& filter) {
  Tally tally;
  // A lost page ends a walk, so a second comes from the other end, as far as the first one got.
  const auto walk = [&](Reader::Side side, const Key& floor) {
    Key last;
    for (Key key; (key = next_reachable_key(from, last, side)) > floor; last = key) {
      auto record = sound_record(from, key);
      if (record && (!filter || filter(*record))) tally.count(into.put(std::move(*record), judge));
    }
    return last;
  };
  walk(Reader::Side::before, walk(Reader::Side::after, {}));
  return tally;
}

}  // namespace hone::db
