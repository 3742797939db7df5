// The tensors of a canonical Problem and their sizes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hone/v1/problem.pb.h"

namespace hone {

int element_bytes(v1::DataType type);

// A convolution's extents by name.
struct ConvShape {
  explicit ConvShape(const v1::Conv& conv);

  int64_t batch, channels, in_h, in_w;
  int64_t filters, filter_h, filter_w, groups;
  int64_t stride_h, stride_w, dilation_h, dilation_w, pad_top, pad_left;
  int64_t out_h, out_w;
  bool channels_last;
};

struct Tensor {
  std::string role;
  // Unspecified for `positions`, which holds int64.
  v1::DataType type{};
  int element_bytes = 0;
  // In logical order: N,C,H,W for a convolution, batch,row,column as stored for a GEMM, and as
  // stored for rotary embedding. Strides count elements; a broadcast batch has an extent of 1.
  std::vector<int64_t> extents, strides;

  [[nodiscard]] int64_t elements() const;
  // From the first element to the end of the last, gaps included.
  [[nodiscard]] int64_t span_bytes() const;
};

// Inputs first, then the epilogue's operands in order, then the output.
std::vector<Tensor> tensors(const v1::Problem& problem);

bool takes_tensor(v1::EpilogueStep::Op op);

// Terms in the sum behind one output element.
int64_t depth(const v1::Problem& problem);

double flops(const v1::Problem& problem);

}  // namespace hone
