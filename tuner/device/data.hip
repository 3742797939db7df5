// Makes the data that candidates run on.

namespace hone::tuner::device {

// The finaliser of SplitMix64.
HONE_SHARED u64 scramble(u64 seed, u64 index) {
  u64 x = seed + (index + 1) * 0x9e3779b97f4a7c15ULL;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}

HONE_SHARED float noise(u64 random, float scale) {
  const int mask = (1 << 21) - 1;
  const int sum = int(random & mask) + int(random >> 21 & mask) + int(random >> 42 & mask);
  // The odd factor fills the mantissa, so that rounding f32 inputs to TF32 shows.
  const float value = (float(sum) - 1.5f * mask) * (0.9973f / (1 << 20)) * scale;
  // Some matrix units flush subnormal f16 inputs.
  return value > -0x1p-14f && value < 0x1p-14f ? 0 : value;
}

HONE_SHARED float paired(const Fill& fill, i64 offset, i64 channel, i64 channel_stride) {
  const i64 half = (fill.channels - 1) / 2;
  float sign = 1;
  if (channel >= 2 * half) {
    if (fill.positive_remainder) return fill.scale;
  } else if (channel >= half) {
    // Partners lie an irregular distance apart, so that no tile or split drops both.
    const i64 partner = (channel + half * 382 / 1000) % half;
    offset -= (channel - partner) * channel_stride;
    if (fill.pattern == Pattern::paired_weight) sign = -1;
  }
  return (scramble(fill.seed, offset) & 1 ? sign : -sign) * fill.scale;
}

extern "C" __global__ void tuner_fill(const Fill fill) {
  const i64 count = fill.extents[0] * fill.extents[1] * fill.extents[2] * fill.extents[3];
  for (i64 item = first_item(); item < count; item += item_stride()) {
    i64 rest = item, offset = 0, along = 0, channel_stride = 0;
    for (int d = 3; d >= 0; --d) {
      const i64 index = rest % fill.extents[d];
      rest /= fill.extents[d];
      offset += index * fill.strides[d];
      if (d == fill.axis) along = index, channel_stride = fill.strides[d];
    }
    const u64 random = scramble(fill.seed, offset);
    const float value = fill.pattern == Pattern::noise ? noise(random, fill.scale)
                        : fill.pattern == Pattern::two_values
                            ? fill.base + float(random & 1) * fill.scale
                            : paired(fill, offset, along % fill.channels, channel_stride);
    store(fill.data, offset, fill.type, value);
  }
}

extern "C" __global__ void tuner_paint(const Bands all) {
  for (int b = 0; b < all.count; ++b) {
    const Band band = all.bands[b];
    for (i64 i = first_item(); i < band.count; i += item_stride()) band.data[i] = band.value;
  }
}

}  // namespace hone::tuner::device
