// What the tuner's own kernels take, each one struct by value. Shapes are run-time values, so that
// a process compiles them once.
#pragma once

#ifndef HONE_DEVICE_SOURCE
#include "tuner/device/numbers.h"
#endif

namespace hone::tuner::device {

enum class Pattern : int {
  // Roughly normal, times `scale`.
  noise,
  // `scale` or its negative, in pairs along `axis` whose products cancel between an input and a
  // weight. Every term is then non-zero while every sum stays small.
  paired_input,
  paired_weight,
  // `base`, or `base + scale`.
  two_values,
};

struct Fill {
  void* data;
  Type type;
  Pattern pattern;
  u64 seed;
  float scale, base;
  // Outermost first.
  i64 extents[4], strides[4];
  // The dimension that is summed over, in runs of `channels`.
  int axis;
  i64 channels;
  // The one or two terms of a run that have no partner are positive, instead of random.
  bool positive_remainder;
};

constexpr int kMaxSteps = 16;

struct Step {
  int op;
  float alpha, min, max;
  const void* operand;
};

// The least and the greatest value that each output element may have, laid out like the output.
struct Bounds {
  void *low, *high;
  Type type;
};

// In elements. A weight's `image` is its filter.
struct Strides {
  i64 group, image, channel, row, column;
};

// A grouped convolution. A GEMM is one too: its batches are groups and its rows one-pixel images.
struct Product {
  const void *input, *weight;
  Type type;
  Strides input_strides, weight_strides, output_strides;
  // `channels` and `filters` are those of one group.
  i64 groups, images, channels, filters;
  i64 in_h, in_w, filter_h, filter_w, out_h, out_w;
  i64 stride_h, stride_w, dilation_h, dilation_w, pad_top, pad_left;
  i64 bias_group_stride;
  // A sum may be off by this times the root of the sum of its terms' squares.
  double tolerance;
  int step_count;
  Step steps[kMaxSteps];
  Bounds bounds;
};

struct Rotation {
  const void *input, *cos, *sin;
  // Null when the tables are already gathered.
  const i64* positions;
  Type type;
  i64 batch, heads, seq, head_dim, rotary_dim, max_positions;
  bool interleaved, heads_inside, from_start;
  Bounds bounds;
};

// Partial sums, so that threads do not all queue at one address.
constexpr int kChecksumSlots = 32;

// Zeroed before the kernels below add to it.
struct Findings {
  u64 wrong, unwritten;
  // The lowest index is kept inverted, so that zero can stand for none.
  u64 first_inverted, last;
  u64 checksum[kChecksumSlots];
};

struct Compare {
  const void* got;
  Bounds bounds;
  i64 count;
  Findings* findings;
};

// Memory that holds one value throughout.
struct Band {
  u16* data;
  i64 count;
  u16 value;
};

constexpr int kMaxBands = 8;

struct Bands {
  int count;
  Band bands[kMaxBands];
  // One for each band; only `inspect` takes them.
  Findings* findings;
};

struct alignas(16) Chunk {
  u64 low, high;
};

struct Checksum {
  const Chunk* data;
  i64 count;
  Findings* findings;
};

}  // namespace hone::tuner::device
