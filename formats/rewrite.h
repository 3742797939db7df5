// The changes that --dtype, --layout and --batch make to every problem read.
#pragma once

#include <cstdint>
#include <vector>

#include "hone/v1/problem.pb.h"

namespace hone::formats {

// Each part left unspecified or empty changes nothing.
struct Rewrite {
  v1::DataType dtype = v1::DATA_TYPE_UNSPECIFIED;
  v1::Conv::Layout layout = v1::Conv::LAYOUT_UNSPECIFIED;
  std::vector<int> batches;
};

// As `samples`: the reader has seen to the batch sizes itself.
inline constexpr int64_t kBatchApplied = -1;

// One canonical problem for each batch size. `samples` is the batch size of the model that
// `problem` comes from, by which its leading extent is scaled; at 0 that extent is replaced. The
// leading extent of a GEMM is `batch` where that is above 1, else `m`.
std::vector<v1::Problem> rewritten(v1::Problem problem, const Rewrite& rewrite, int64_t samples);

}  // namespace hone::formats
