// The kinds of device that a server knows, and which of them a request means.
#pragma once

#include <vector>

#include "db/store.h"
#include "hone/v1/service.pb.h"
#include "server/backend.h"

namespace hone::server {

using Kind = v1::ListDevicesResponse::Kind;

class Kinds {
 public:
  // With no backend there are only the database's.
  explicit Kinds(const Backend* backend);

  // The machine's, then those that are only in the database.
  [[nodiscard]] std::vector<Kind> all(db::Reader& reader) const;

  // The machine's kinds that fit the target or, if none does, the database's. Throws Refusal for a
  // malformed target.
  [[nodiscard]] std::vector<Kind> matching(const v1::Target& target, db::Reader& reader) const;

  // Throws Refusal if several fit. If none does, the result is a kind that has no records.
  [[nodiscard]] Kind one(const v1::Target& target, db::Reader& reader) const;

 private:
  std::vector<Kind> local_;
};

}  // namespace hone::server
