// The reference: each output element in double precision, and how far from it f32 may stray.

namespace hone::tuner::device {

// The most that one f32 operation loses, even if it truncates.
constexpr double kUlp = 0x1p-23;

struct Estimate {
  double value, error;
};

// These comparisons let NaN through.
HONE_SHARED double clamped(double x, double low, double high) {
  return x < low ? low : x > high ? high : x;
}

HONE_SHARED double smooth_activation(int op, double x) {
  if (op == op::GELU) return 0.5 * x * (1 + erf(x * 0.7071067811865476));
  if (op == op::HARDSIGMOID) return clamped(x / 6 + 0.5, 0, 1);
  if (op == op::HARDSWISH) return x * clamped(x / 6 + 0.5, 0, 1);
  // The rest are logistic, since tanh(y) = 2 sigmoid(2y) - 1.
  const double y = op == op::TANH        ? 2 * x
                   : op == op::GELU_TANH ? 1.5957691216057308 * (x + 0.044715 * x * x * x)
                                         : x;
  const double sigmoid = 1 / (1 + exp(-y));
  return op == op::SIGMOID ? sigmoid : op == op::TANH ? 2 * sigmoid - 1 : x * sigmoid;
}

// Carries the error through a step by the step's steepest slope, and adds the step's own.
HONE_SHARED Estimate apply(const Step step, Estimate in, double operand) {
  const double x = in.value;
  switch (step.op) {
    case op::BIAS:
    case op::ADD: {
      const double addend = step.alpha * operand;
      return {x + addend, in.error + kUlp * (fabs(addend) + fabs(x + addend))};
    }
    case op::MUL:
    case op::SCALE:
    case op::LEAKY_RELU: {
      const double factor = step.op == op::MUL ? operand : double(step.alpha);
      const bool leaky = step.op == op::LEAKY_RELU;
      const double y = leaky && x > 0 ? x : x * factor;
      return {y, in.error * (leaky && fabs(factor) < 1 ? 1 : fabs(factor)) + kUlp * fabs(y)};
    }
    case op::CLIP:
    case op::RELU:
    case op::RELU6:
      return {clamped(x, step.min, step.max), in.error};
    default:
      // Fast exponentials and reciprocals lose a few places, of 1 where the result is near 0.
      return {smooth_activation(step.op, x), 1.5 * in.error + 16 * kUlp * (1 + fabs(x))};
  }
}

// Rounding never reorders values, so a right result lies between the rounded ends.
HONE_SHARED void record(const Bounds bounds, i64 offset, Estimate estimate) {
  store(bounds.low, offset, bounds.type, float(estimate.value - estimate.error));
  store(bounds.high, offset, bounds.type, float(estimate.value + estimate.error));
}

struct Pixel {
  i64 image, row, column;
};

HONE_SHARED Pixel pixel_at(const Product& p, i64 index) {
  // A problem has at most 2^30 pixels, and 32-bit division is much the cheaper.
  const u32 line = u32(index) / u32(p.out_w);
  return {line / u32(p.out_h), line % u32(p.out_h), u32(index) % u32(p.out_w)};
}

HONE_SHARED void finish(const Product& p, i64 group, Pixel pixel, i64 filter, Estimate estimate) {
  const Strides s = p.output_strides;
  const i64 offset = group * s.group + pixel.image * s.image + filter * s.channel +
                     pixel.row * s.row + pixel.column * s.column;
#pragma unroll 1
  for (int i = 0; i < p.step_count; ++i) {
    const Step step = p.steps[i];
    const i64 index = step.op == op::BIAS ? group * p.bias_group_stride + filter : offset;
    estimate = apply(step, estimate, step.operand ? load(step.operand, index, p.bounds.type) : 0);
  }
  record(p.bounds, offset, estimate);
}

// `Tile` pixels by `Tile` filters. Those past the end repeat the last one.
template <int Tile>
HONE_SHARED void sum_tile(const Product& p, i64 group, i64 first_pixel, i64 first_filter,
                          double* sums_out, float* squares_out) {
  const Strides in = p.input_strides, w = p.weight_strides;
  const i64 pixels = p.images * p.out_h * p.out_w;
  Pixel pixel[Tile];
  i64 filter_offset[Tile];
  for (int i = 0; i < Tile; ++i) {
    pixel[i] = pixel_at(p, first_pixel + i < pixels ? first_pixel + i : pixels - 1);
    const i64 filter = first_filter + i < p.filters ? first_filter + i : p.filters - 1;
    filter_offset[i] = group * w.group + filter * w.image;
  }
  double sums[Tile * Tile] = {};
  float squares[Tile * Tile] = {};
#pragma unroll 1
  for (int tap = 0; tap < p.filter_h * p.filter_w; ++tap) {
    const int r = tap / int(p.filter_w), s = tap % int(p.filter_w);
    i64 input_offset[Tile];
    bool inside[Tile];
    for (int i = 0; i < Tile; ++i) {
      const i64 y = pixel[i].row * p.stride_h + r * p.dilation_h - p.pad_top;
      const i64 x = pixel[i].column * p.stride_w + s * p.dilation_w - p.pad_left;
      inside[i] = y >= 0 && y < p.in_h && x >= 0 && x < p.in_w;
      input_offset[i] =
          inside[i] ? group * in.group + pixel[i].image * in.image + y * in.row + x * in.column : 0;
    }
#pragma unroll(Tile == 1 ? 4 : 1)
    for (i64 c = 0; c < p.channels; ++c) {
      float a[Tile], b[Tile];
      for (int i = 0; i < Tile; ++i) {
        const float loaded = load(p.input, input_offset[i] + c * in.channel, p.type);
        a[i] = inside[i] ? loaded : 0;
        b[i] = load(p.weight, filter_offset[i] + c * w.channel + r * w.row + s * w.column, p.type);
      }
#pragma unroll
      for (int e = 0; e < Tile * Tile; ++e) {
        const float x = a[e / Tile], y = b[e % Tile];
        sums[e] += double(x) * double(y);
        squares[e] += (x * x) * (y * y);
      }
    }
  }
#pragma unroll
  for (int e = 0; e < Tile * Tile; ++e) sums_out[e] = sums[e], squares_out[e] = squares[e];
}

template <int Tile>
HONE_SHARED void product(const Product& p) {
  const i64 pixels = p.images * p.out_h * p.out_w;
  const i64 pixel_tiles = (pixels + Tile - 1) / Tile;
  const i64 filter_tiles = (p.filters + Tile - 1) / Tile;
  // A wave covers a patch some filters wide, so that its lanes share rows of both operands.
  const i64 width = filter_tiles < 8 ? filter_tiles : 8;
  const i64 patches = (filter_tiles + width - 1) / width;
  const i64 count = p.groups * patches * pixel_tiles * width;
  for (i64 item = first_item(); item < count; item += item_stride()) {
    const i64 patch = item / width / pixel_tiles;
    const i64 group = patch / patches;
    const i64 first_pixel = item / width % pixel_tiles * Tile;
    const i64 first_filter = (patch % patches * width + item % width) * Tile;
    if (first_filter >= p.filters) continue;
    double sums[Tile * Tile];
    float squares[Tile * Tile];
    sum_tile<Tile>(p, group, first_pixel, first_filter, sums, squares);
#pragma unroll 1
    for (int e = 0; e < Tile * Tile; ++e) {
      const i64 pixel = first_pixel + e / Tile, filter = first_filter + e % Tile;
      if (pixel >= pixels || filter >= p.filters) continue;
      finish(p, group, pixel_at(p, pixel), filter,
             {sums[e], p.tolerance * sqrt(double(squares[e]))});
    }
  }
}

HONE_SHARED Estimate rotated(const Rotation& r, i64 item) {
  const i64 d = item % r.head_dim, row = item / r.head_dim;
  const double x = load(r.input, item, r.type);
  if (d >= r.rotary_dim) return {x, 0};

  const i64 batch = row / (r.heads * r.seq);
  const i64 token = (r.heads_inside ? row / r.heads : row) % r.seq;
  i64 position = batch * r.seq + token;
  if (r.positions) {
    position = r.from_start ? r.positions[batch] + token : r.positions[position];
    if (position < 0 || position >= r.max_positions) return {float_of(0x7fc00000), 0};
  }
  const i64 half = r.rotary_dim / 2;
  const bool second = r.interleaved ? d % 2 == 1 : d >= half;
  const i64 distance = r.interleaved ? 1 : half;
  const i64 angle = position * half + (r.interleaved ? d / 2 : d % half);
  const double partner = load(r.input, second ? item - distance : item + distance, r.type);
  const double along = x * load(r.cos, angle, r.type);
  const double across = (second ? partner : -partner) * load(r.sin, angle, r.type);
  return {along + across, 2 * kUlp * (fabs(along) + fabs(across))};
}

HONE_SHARED void rotation(const Rotation& r) {
  const i64 count = r.batch * r.heads * r.seq * r.head_dim;
  for (i64 item = first_item(); item < count; item += item_stride()) {
    record(r.bounds, item, rotated(r, item));
  }
}

}  // namespace hone::tuner::device
