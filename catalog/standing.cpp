#include "catalog/standing.h"

#include "kernels/kernels.h"

namespace hone::catalog {

db::Standing standing(const db::Origin& origin, std::string_view compiler) {
  if (kernels::withdrawn(origin.family, origin.family_revision)) return db::Standing::withdrawn;
  const bool current = origin.kernels_digest == kernels::sources_digest() &&
                       (compiler.empty() || origin.compiler == compiler);
  return current ? db::Standing::current : db::Standing::stale;
}

Worth worth_of(const std::optional<db::Entry>& entry, std::string_view compiler) {
  if (!entry) return Worth::nothing;
  const db::Standing stands = standing(entry->origin, compiler);
  if (stands == db::Standing::withdrawn) return Worth::nothing;
  const bool searched = !entry->cut_short && entry->effort != v1::BEST_GUESS;
  return stands == db::Standing::current && searched ? Worth::fresh : Worth::usable;
}

void set_standing(v1::Result& result, v1::Result::Status status, const db::Entry& entry,
                  std::string_view compiler) {
  result.set_status(entry.effort == v1::BEST_GUESS ? v1::Result::UNTUNED : status);
  result.set_stale(standing(entry.origin, compiler) == db::Standing::stale);
}

db::Parts parts_of(const v1::Include& include) {
  return {include.code_object(), include.source(), include.candidates()};
}

}  // namespace hone::catalog
