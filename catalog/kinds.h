// The kinds of device that can be tuned on or have records, and which of them a request means.
#pragma once

#include <string>
#include <vector>

#include "db/store.h"
#include "hone/v1/service.pb.h"

namespace hone::catalog {

using Kind = v1::ListDevicesResponse::Kind;

class Kinds {
 public:
  // Counts one device of this machine. Until then there are only the database's kinds.
  void add_local(const v1::Device& device, const std::string& compiler);

  // The machine's, then those that are only in the database. No other call fills in `name`
  // and `records`.
  [[nodiscard]] v1::ListDevicesResponse all(db::Reader& reader) const;

  // The machine's kinds that fit the target or, if none does, the database's. Throws Refusal for a
  // malformed target.
  [[nodiscard]] std::vector<Kind> matching(const v1::Target& target, db::Reader& reader) const;

  // Throws Refusal if several fit. If none does, the result is a kind that has no records.
  [[nodiscard]] Kind one(const v1::Target& target, db::Reader& reader) const;

  // What lookups for the matching kinds have missed, no more than one Tune takes.
  [[nodiscard]] v1::ListMissesResponse misses(const v1::Target& target, db::Reader& reader) const;

 private:
  std::vector<Kind> local_;
};

}  // namespace hone::catalog
