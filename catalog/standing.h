// What a stored record is worth to this program, and how a reply says so.
#pragma once

#include <optional>
#include <string_view>

#include "db/store.h"
#include "hone/v1/service.pb.h"

namespace hone::catalog {

// How a record stands against the kernels built into this program and against `compiler`, the one
// that would make it again. Where none is loaded for its device, only the kernels count.
db::Standing standing(const db::Origin& origin, std::string_view compiler = {});

// Worst first. A usable record is stale, cut short or a best guess.
enum class Worth { nothing, usable, fresh };

Worth worth_of(const std::optional<db::Entry>& entry, std::string_view compiler = {});

// The least that a lookup takes for a hit.
inline Worth worth_wanted(bool fresh) { return fresh ? Worth::fresh : Worth::usable; }

// Sets `status` and `stale`. An untimed record is UNTUNED whatever `status` says.
void set_standing(v1::Result& result, v1::Result::Status status, const db::Entry& entry,
                  std::string_view compiler = {});

db::Parts parts_of(const v1::Include& include);

}  // namespace hone::catalog
