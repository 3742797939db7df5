// What the families that take convolutions have in common.
#pragma once

#include "kernels/source.h"
#include "proto/tensors.h"

namespace hone::kernels {

// One input channel with many filters is better seen as a product.
inline bool is_depthwise(const v1::Problem& problem) {
  const v1::Conv& conv = problem.conv();
  return problem.has_conv() && conv.weight(1) == 1 && (conv.groups() > 1 || conv.weight(0) < 8);
}

// The inputs that so many outputs span along one axis.
constexpr int64_t reach(int64_t outputs, int64_t stride, int64_t taps, int64_t dilation) {
  return (outputs - 1) * stride + (taps - 1) * dilation + 1;
}

inline Constants& set_geometry(Constants& constants, const ConvShape& s) {
  return constants.set("channels_last", s.channels_last)
      .set("in_h", s.in_h)
      .set("in_w", s.in_w)
      .set("out_h", s.out_h)
      .set("out_w", s.out_w)
      .set("filter_h", s.filter_h)
      .set("filter_w", s.filter_w)
      .set("stride_h", s.stride_h)
      .set("stride_w", s.stride_w)
      .set("dilation_h", s.dilation_h)
      .set("dilation_w", s.dilation_w)
      .set("pad_top", s.pad_top)
      .set("pad_left", s.pad_left);
}

}  // namespace hone::kernels
