#pragma once

#include <gmock/gmock.h>

#include <sstream>

#include "db/transfer.h"
#include "tests/db/samples.h"

namespace hone::samples {

inline auto throws_db_error(db::Error::Cause cause, const std::string& text) {
  using namespace testing;
  return Throws<db::Error>(
      AllOf(Property(&db::Error::cause, cause), Property(&db::Error::what, HasSubstr(text))));
}

// Empty if there is no record for that key.
inline v1::Record stored(db::Store& store, const v1::Record& key, db::Parts parts = db::kWhole) {
  return store.read().find(db::key_of(key), parts).value_or(db::Entry{}).record();
}

inline bool holds(db::Store& store, const v1::Record& record) {
  return stored(store, record).SerializeAsString() == record.SerializeAsString();
}

inline std::string exported(db::Store& store, bool with_code = true) {
  std::ostringstream text;
  db::Reader reader = store.read();
  db::export_lines(reader, text, with_code);
  return text.str();
}

}  // namespace hone::samples
