// Parsers of one vendor's line each. They throw Unsupported or std::invalid_argument.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/flags.h"
#include "hone/v1/problem.pb.h"

namespace hone::formats {

struct ParsedLine {
  // Several where the line leaves something open. Not validated.
  std::vector<v1::Problem> problems;
  std::vector<std::string> notices;
};

// MIOpenDriver's and rocMLIR's. `operation` is a word such as "convfp16", which rocMLIR may omit.
ParsedLine parse_convolution(std::string_view operation, Flags& flags);

ParsedLine parse_rocmlir_gemm(Flags& flags);

ParsedLine parse_hipblaslt(Flags& flags);

ParsedLine parse_rocblas(Flags& flags);

// A CSV row, from its first field on.
ParsedLine parse_tunableop(std::string_view row);

}  // namespace hone::formats
