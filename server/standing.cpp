#include "server/standing.h"

#include "kernels/kernels.h"

namespace hone::server {

db::Standing standing(const db::Origin& origin, std::string_view compiler) {
  if (kernels::withdrawn(origin.family, origin.family_revision)) return db::Standing::withdrawn;
  const bool current = origin.kernels_digest == kernels::sources_digest() &&
                       (compiler.empty() || origin.compiler == compiler);
  return current ? db::Standing::current : db::Standing::stale;
}

}  // namespace hone::server
