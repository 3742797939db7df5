// Validation and the canonical form of a Problem.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "hone/v1/problem.pb.h"

namespace hone {

// Limits that the kernels' index arithmetic relies on. The first also bounds a convolution's
// padded extents and its depth.
inline constexpr int64_t kMaxExtent = int64_t{1} << 30;
// Over a convolution's whole batch. Rounded up to any tile, it still fits an int32.
inline constexpr int64_t kMaxOutputPixels = int64_t{3} << 29;
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 40;
inline constexpr int kMaxEpilogueSteps = 16;
// No kernel gains from a greater promise.
inline constexpr int kFullAlignmentBytes = 16;

class InvalidProblem : public std::invalid_argument {
 public:
  // `field` is a path in JSON spelling, such as "conv.groups".
  InvalidProblem(const std::string& field, const std::string& reason)
      : std::invalid_argument(field + ": " + reason), field_(field) {}

  [[nodiscard]] const std::string& field() const { return field_; }

 private:
  std::string field_;
};

// Validates, then returns the one spelling that all equal problems share: no label or count, and
// every default written out (types, strides, padding, pitches, batch, layout, alpha, alignment),
// so that code behind this call reads fields without asking whether they are present. Only the
// bounds of CLIP and `max_workspace_bytes` may stay absent. Throws InvalidProblem.
v1::Problem canonical(const v1::Problem& problem);

// One short line for tables, such as "f16 gemm 8x4096x14336 NT +ADD". Takes a canonical problem.
std::string describe(const v1::Problem& problem);

}  // namespace hone
