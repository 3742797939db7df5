#include "kernels/gemm_wgmma/tensor_maps.h"

#include "kernels/arithmetic.h"
#include "kernels/convolution.h"

namespace hone::kernels {
namespace {

// The engine takes addresses and strides that are multiples of 16 bytes.
constexpr int kMapVector = 8;

struct Axis {
  int64_t extent, stride;
};

v1::Argument mapped(const char* role, int64_t run, std::initializer_list<Axis> outer) {
  v1::Argument argument = pointer_to(role);
  v1::TensorMap& map = *argument.mutable_tensor_map();
  map.set_element_bytes(2);
  map.set_swizzle_bytes(kLineBytes);
  map.set_l2_promotion_bytes(256);
  map.add_extents(run);
  map.add_element_strides(1);
  int64_t packed = round_up(run, kMapVector);
  for (const Axis& axis : outer) {
    const bool unused = axis.stride == 0 || axis.extent == 1;
    const int64_t stride = unused ? packed : axis.stride;
    map.add_extents(unused ? 1 : axis.extent);
    map.add_strides_bytes(2 * stride);
    map.add_element_strides(1);
    packed = unused ? stride : stride * axis.extent;
  }
  return argument;
}

v1::Argument boxed(v1::Argument argument, int second, int third) {
  for (const int extent : {kLineElements, second, third}) {
    argument.mutable_tensor_map()->add_box(extent);
  }
  return argument;
}

// How far the last place of the filter's first tap is from the last pixel.
int upper_corner(int64_t in, int64_t out, int64_t stride, int64_t pad) {
  return static_cast<int>((out - 1) * stride - pad - (in - 1));
}

v1::Argument window_map(const ConvShape& s, int rows) {
  v1::Argument argument = mapped("input", s.channels,
                                 {{s.in_w, s.channels},
                                  {s.in_h, s.in_w * s.channels},
                                  {s.batch, s.in_h * s.in_w * s.channels}});
  v1::TensorMap& map = *argument.mutable_tensor_map();
  map.set_l2_promotion_bytes(128);
  map.set_element_strides(1, static_cast<int>(s.stride_w));
  map.set_element_strides(2, static_cast<int>(s.stride_h));
  v1::TensorMap::Im2col& im2col = *map.mutable_im2col();
  im2col.add_lower_corner(static_cast<int>(-s.pad_left));
  im2col.add_lower_corner(static_cast<int>(-s.pad_top));
  im2col.add_upper_corner(upper_corner(s.in_w, s.out_w, s.stride_w, s.pad_left));
  im2col.add_upper_corner(upper_corner(s.in_h, s.out_h, s.stride_h, s.pad_top));
  im2col.set_channels_per_pixel(kLineElements);
  im2col.set_pixels_per_column(rows);
  return argument;
}

// Corners and offsets are bytes, and strides three bits.
bool window_mappable(const ConvShape& s) {
  const auto axis_fits = [](int64_t stride, int64_t pad, int64_t taps, int64_t dilation) {
    return stride <= 8 && pad <= 100 && reach(1, stride, taps, dilation) <= 100;
  };
  return s.channels_last && s.groups == 1 && s.channels % kMapVector == 0 &&
         axis_fits(s.stride_h, s.pad_top, s.filter_h, s.dilation_h) &&
         axis_fits(s.stride_w, s.pad_left, s.filter_w, s.dilation_w) &&
         upper_corner(s.in_h, s.out_h, s.stride_h, s.pad_top) <= 100 &&
         upper_corner(s.in_w, s.out_w, s.stride_w, s.pad_left) <= 100;
}

bool matrix_mappable(const Operand& side) {
  const int64_t pitch = side.along_k ? side.row_stride : side.k_stride;
  return pitch % kMapVector == 0 && side.batch_stride % kMapVector == 0;
}

}  // namespace

std::optional<Product> mappable_product(const Task& task) {
  auto product = Product::of(task);
  if (!product || task.in_bytes != 2 || task.in_vector != kMapVector || product->k == 0) return {};
  Operand& x = product->activations;
  Operand& w = product->weights;
  if (x.window) return window_mappable(product->conv.value()) ? product : std::nullopt;
  if (matrix_mappable(x) && matrix_mappable(w)) return product;
  if (product->batches > 1 || (!matrix_mappable(x) && !matrix_mappable(w))) return {};

  Operand& side = matrix_mappable(x) ? w : x;
  int64_t& pitch = side.along_k ? side.row_stride : side.k_stride;
  product->repacked = {side.role, side.along_k ? side.rows : product->k,
                       side.along_k ? product->k : side.rows, pitch, side.vector};
  pitch = product->repacked->padded_length();
  side.role = "scratch";
  return product;
}

bool output_mappable(const Task& task, const Product& product) {
  return task.out_bytes == 2 && product.channels_contiguous && product.out_vector == kMapVector;
}

v1::Argument operand_map(const Product& product, const Operand& side, int rows) {
  if (side.window) return window_map(product.conv.value(), rows);
  if (product.activations.window) {
    const int64_t channels = product.conv.value().channels;
    return boxed(
        mapped(side.role, channels, {{product.k / channels, channels}, {side.rows, product.k}}), 1,
        rows);
  }
  const Axis batch{product.batches, side.batch_stride};
  if (side.along_k) {
    return boxed(mapped(side.role, product.k, {{side.rows, side.row_stride}, batch}), rows, 1);
  }
  return boxed(mapped(side.role, side.rows, {{product.k, side.k_stride}, batch}), kLineElements, 1);
}

v1::Argument output_map(const Product& product) {
  const Operand& x = product.activations;
  return boxed(mapped("output", product.weights.rows,
                      {{x.rows, x.out_stride}, {product.batches, product.out_batch_stride}}),
               16, 1);
}

}  // namespace hone::kernels
