#include "server/job.h"

#include "catalog/standing.h"

namespace hone::server {

bool Job::settled_by(const db::Entry& entry) const {
  const db::Standing stands = catalog::standing(entry.origin, compiler);
  if (stands == db::Standing::withdrawn) return false;
  if (entry.pinned) return true;
  // No guess replaces a tuned record, however stale.
  if (effort == v1::BEST_GUESS && entry.effort != v1::BEST_GUESS) return true;
  if (force || stands == db::Standing::stale || entry.effort < effort) return false;
  if (!entry.cut_short || effort == v1::BEST_GUESS) return true;
  return budget_seconds > 0 && budget_seconds <= entry.record().provenance().tuning_seconds();
}

}  // namespace hone::server
