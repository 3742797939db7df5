#pragma once

#include <string_view>

#include "db/record.h"

namespace hone::server {

// How a record stands against the kernels built into this program and against `compiler`, the one
// that would make it again. Where none is loaded for its device, only the kernels count.
db::Standing standing(const db::Origin& origin, std::string_view compiler = {});

}  // namespace hone::server
