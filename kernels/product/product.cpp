#include "kernels/product/product.h"

#include "kernels/arithmetic.h"
#include "kernels/convolution.h"

namespace hone::kernels {
namespace {

// An NCHW plane this large fills tiles by itself, so each image can be a matrix of its own.
constexpr int64_t kLargePlane = 512;

void lay_out_matrix(Operand& side, const Product& product, const Task& task, int64_t row_stride,
                    int64_t k_stride) {
  side.row_stride = row_stride;
  side.k_stride = k_stride;
  side.along_k = k_stride == 1 && (product.k > 1 || row_stride != 1);
  const int64_t run = side.along_k ? product.k : side.rows;
  const int64_t lines = side.along_k ? side.rows : product.k;
  const int64_t pitch = side.along_k ? row_stride : k_stride;
  side.vector = widest_vector(task.in_vector, {run, lines > 1 ? pitch : 0, side.batch_stride});
}

Product gemm_product(const Task& task) {
  const v1::Gemm& gemm = task.problem.gemm();
  Product product{.batches = gemm.batch(), .k = gemm.k()};
  const bool batched = gemm.batch() > 1;
  Operand& a = product.activations;
  Operand& b = product.weights;
  a.rows = gemm.m();
  b.rows = gemm.n();
  a.batch_stride = batched ? gemm.stride_a() : 0;
  b.batch_stride = batched ? gemm.stride_b() : 0;
  lay_out_matrix(a, product, task, gemm.trans_a() ? 1 : gemm.lda(),
                 gemm.trans_a() ? gemm.lda() : 1);
  lay_out_matrix(b, product, task, gemm.trans_b() ? gemm.ldb() : 1,
                 gemm.trans_b() ? 1 : gemm.ldb());
  a.out_stride = gemm.ldc();
  b.out_stride = 1;
  product.out_batch_stride = batched ? gemm.stride_c() : 0;
  product.out_vector =
      widest_vector(task.out_vector, {gemm.n(), gemm.ldc(), product.out_batch_stride});
  return product;
}

bool is_pointwise(const ConvShape& s) {
  return s.filter_h * s.filter_w * s.stride_h * s.stride_w == 1 && s.out_h == s.in_h &&
         s.out_w == s.in_w;
}

void lay_out_channels_last(Product& product, const Task& task) {
  const ConvShape& s = *product.conv;
  Operand& x = product.activations;
  const int64_t channels = s.channels / s.groups;
  x.batch_stride = s.groups > 1 ? channels : 0;
  if (is_pointwise(s)) {
    lay_out_matrix(x, product, task, s.channels, 1);
    x.along_k = true;
    x.vector = widest_vector(task.in_vector, {channels});
  } else {
    x.window = x.along_k = true;
    // With few channels, a load may run on through the taps of a filter row.
    const bool taps_adjoin = s.groups == 1 && s.dilation_w == 1;
    const int taps =
        taps_adjoin ? widest_vector(8, {s.filter_w, s.stride_w, s.pad_left, s.in_w}) : 1;
    x.vector = widest_vector(task.in_vector, {channels * taps});
  }
  x.out_stride = s.filters;
  product.weights.out_stride = 1;
  product.out_batch_stride = product.weights.rows;
  product.out_vector = widest_vector(task.out_vector, {product.weights.rows});
}

void lay_out_channels_first(Product& product, const Task& task) {
  const ConvShape& s = *product.conv;
  Operand& x = product.activations;
  const int64_t plane = s.out_h * s.out_w;
  product.channels_contiguous = false;
  product.weights.out_stride = plane;
  product.out_vector = widest_vector(task.out_vector, {plane});
  x.out_stride = 1;
  if (is_pointwise(s) && s.groups == 1 && (s.batch == 1 || plane >= kLargePlane)) {
    product.batches = s.batch;
    product.channels_a_batch = 0;
    product.out_batch_stride = s.filters * plane;
    x.rows = plane;
    x.batch_stride = s.batch > 1 ? s.channels * plane : 0;
    lay_out_matrix(x, product, task, 1, plane);
    return;
  }
  product.out_batch_stride = product.weights.rows * plane;
  x.window = true;
  x.batch_stride = s.channels / s.groups * s.in_h * s.in_w;
  x.out_plane = plane;
  x.out_plane_stride = s.filters * plane;
  const bool rows_adjoin = s.filter_w * s.stride_w == 1 && s.out_w == s.in_w;
  if (rows_adjoin) x.vector = widest_vector(task.in_vector, {is_pointwise(s) ? plane : s.in_w});
}

Product conv_product(const Task& task) {
  Product product{.conv = ConvShape(task.problem.conv())};
  ConvShape& s = *product.conv;
  // On one pixel the layouts are the same, and NHWC is the one with vectors.
  s.channels_last |= is_pointwise(s) && s.in_h * s.in_w == 1;
  product.batches = s.groups;
  product.k = s.channels / s.groups * s.filter_h * s.filter_w;
  product.activations.rows = s.batch * s.out_h * s.out_w;
  Operand& w = product.weights;
  w.rows = product.channels_a_batch = s.filters / s.groups;
  w.batch_stride = s.groups > 1 ? w.rows * product.k : 0;
  lay_out_matrix(w, product, task, product.k, 1);
  s.channels_last ? lay_out_channels_last(product, task) : lay_out_channels_first(product, task);
  return product;
}

}  // namespace

std::optional<Product> Product::of(const Task& task) {
  if (task.problem.has_gemm()) return gemm_product(task);
  if (task.problem.has_conv() && !is_depthwise(task.problem)) return conv_product(task);
  return std::nullopt;
}

Constants Product::window_constants() const {
  const ConvShape& s = conv.value();
  const int64_t x_pitch = s.channels_last ? s.channels : 1;
  Constants constants;
  return set_geometry(constants, s)
      .set("channels", s.channels / s.groups)
      .set("image_pitch", s.channels * s.in_h * s.in_w)
      .set("channel_pitch", s.channels_last ? 1 : s.in_h * s.in_w)
      .set("y_pitch", s.in_w * x_pitch)
      .set("x_pitch", x_pitch)
      .set("padded_h",
           s.pad_top > 0 || reach(s.out_h, s.stride_h, s.filter_h, s.dilation_h) > s.in_h)
      .set("padded_w",
           s.pad_left > 0 || reach(s.out_w, s.stride_w, s.filter_w, s.dilation_w) > s.in_w);
}

}  // namespace hone::kernels
