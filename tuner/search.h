// The search for one problem's kernel.
#pragma once

#include "tuner/session.h"

namespace hone::tuner {

// `hone_version`, `kernels_digest` and `compiler`.
v1::Provenance current_provenance(const std::string& compiler);

v1::Record search(Session& session, const Request& request, const SearchOptions& options);

}  // namespace hone::tuner
