// A GEMM or a dense convolution as the product that kernels/device/operand.h describes.
#pragma once

#include <optional>

#include "kernels/arithmetic.h"
#include "kernels/source.h"
#include "kernels/task.h"
#include "proto/tensors.h"

namespace hone::kernels {

// Strides count elements.
struct Operand {
  const char* role = "input";
  bool weights = false;
  int64_t rows = 0;
  int64_t batch_stride = 0;
  // A window has the convolution's geometry instead of these two.
  bool window = false;
  int64_t row_stride = 0, k_stride = 0;
  // Which way its elements are neighbours, and how many of them one load can take.
  bool along_k = false;
  int vector = 1;
  // Where a row's outputs go. In NCHW, pixels come in planes that lie apart.
  int64_t out_stride = 0;
  int64_t out_plane = INT32_MAX, out_plane_stride = 0;
};

// An operand as the caller has it, where the product reads a copy in scratch with padded lines.
struct Repacked {
  const char* role;
  int64_t lines, length, pitch;
  int vector;

  [[nodiscard]] int64_t padded_length() const { return round_up(length, 8); }
  [[nodiscard]] int64_t bytes() const { return 2 * lines * padded_length(); }
};

struct Product {
  // Absent for rotary embedding and for depthwise convolution.
  static std::optional<Product> of(const Task& task);

  // Cfg::Window.
  [[nodiscard]] Constants window_constants() const;

  int64_t batches = 1, k = 0;
  Operand activations, weights{.role = "weight", .weights = true};
  int64_t out_batch_stride = 0;
  // A grouped convolution's batches have biases of their own.
  int64_t channels_a_batch = 0;
  // Outputs are neighbours along the weights' rows, else along the activations'.
  bool channels_contiguous = true;
  int out_vector = 1;
  std::optional<ConvShape> conv;
  std::optional<Repacked> repacked;
};

}  // namespace hone::kernels
