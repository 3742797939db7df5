// Other tools' words, in Hone's terms.
#pragma once

#include <string_view>

#include "hone/v1/problem.pb.h"

namespace hone::formats {

// Takes any supported tool's name for a type, in any letter case. Throws Unsupported.
v1::DataType data_type_named(std::string_view name);

v1::EpilogueStep& append_step(v1::Problem& problem, v1::EpilogueStep::Op op);

}  // namespace hone::formats
