// A plain kernel for any problem, one thread an output element, that can be made to go wrong in one
// way. The constants come from toy.cpp.

using namespace hone::tuner::device;

struct Buffers {
  void *input, *weight, *operand[2], *output;
  volatile u16 *scratch, *state;
};

HONE_SHARED float keep_bits(float x, u32 mask) { return float_of(bits_of(x) & mask); }

HONE_SHARED float accumulate(float sum, float a, float b) {
  if (kFlaw == rounds_to_tf32) return sum + keep_bits(a, ~0x1fffU) * keep_bits(b, ~0x1fffU);
  if (kFlaw == sums_in_f16) return decode(encode(sum + a * b, Type::f16), Type::f16);
  if (kFlaw != truncates) return sum + a * b;
  const double exact = double(sum) + double(a) * double(b);
  const float nearest = float(exact);
  return fabs(double(nearest)) > fabs(exact) ? float_of(bits_of(nearest) - 1) : nearest;
}

#if defined(GEMM)
HONE_SHARED float reduce(const Buffers& t, const i64* at) {
  const i64 a = at[0] * kStrideA + at[1] * (kTransA ? 1 : kLda), a_step = kTransA ? kLda : 1;
  const i64 b = at[0] * kStrideB + at[2] * (kTransB ? kLdb : 1), b_step = kTransB ? 1 : kLdb;
  float sum = 0;
  for (i64 k = 0; k < kK; ++k) {
    if (kFlaw == drops_a_term && k == kAt) continue;
    sum = accumulate(sum, load(t.input, a + k * a_step, kIn), load(t.weight, b + k * b_step, kIn));
  }
  if (kFlaw == reads_past_the_row) sum += 0 * load(t.input, a + kK * a_step, kIn);
  return sum;
}
#elif defined(CONV)
HONE_SHARED float reduce(const Buffers& t, const i64* at) {
  const i64 is[] = INPUT_STRIDES, ws[] = WEIGHT_STRIDES, ie[] = INPUT_EXTENTS,
            we[] = WEIGHT_EXTENTS;
  const i64 first_channel = at[1] / (we[0] / kGroups) * we[1];
  float sum = 0;
  for (i64 k = 0; k < we[1] * we[2] * we[3]; ++k) {
    const i64 c = k / (we[2] * we[3]), r = k / we[3] % we[2], s = k % we[3];
    const i64 y = at[2] * kStrideH - kPadTop + r * kDilationH;
    const i64 x = at[3] * kStrideW - kPadLeft + s * kDilationW;
    if (y < 0 || y >= ie[2] || x < 0 || x >= ie[3] || (kFlaw == drops_a_term && k == kAt)) continue;
    sum = accumulate(
        sum,
        load(t.input, at[0] * is[0] + (first_channel + c) * is[1] + y * is[2] + x * is[3], kIn),
        load(t.weight, at[1] * ws[0] + c * ws[1] + r * ws[2] + s * ws[3], kIn));
  }
  return sum;
}
#else
// Here `weight` is the cosines, and the operands are the sines and the positions.
HONE_SHARED float reduce(const Buffers& t, const i64* at) {
  const i64 is[] = INPUT_STRIDES, ie[] = INPUT_EXTENTS;
  const i64 row = at[0] * is[0] + at[1] * is[1] + at[2] * is[2], d = at[3];
  if (d >= kRotary) return load(t.input, row + d, kIn);
  const i64* positions = static_cast<const i64*>(t.operand[1]);
  i64 position = at[0] * ie[kSeqAxis] + at[kSeqAxis];
  if (kTable > 0) {
    position = kFromStart ? positions[at[0]] + at[kSeqAxis] : positions[position];
    if (kFlaw == wraps_positions) position = (position % kTable + kTable) % kTable;
    if (position < 0 || position >= kTable) return float_of(0x7fffffff);
  }
  const i64 half = kRotary / 2, pair = kInterleaved ? d / 2 : d % half;
  const i64 first = kInterleaved ? 2 * pair : pair, second = first + (kInterleaved ? 1 : half);
  const float x = load(t.input, row + first, kIn), y = load(t.input, row + second, kIn);
  const float c = load(t.weight, position * half + pair, kIn);
  const float s = load(t.operand[0], position * half + pair, kIn);
  return d == first ? x * c - y * s : x * s + y * c;
}
#endif

HONE_SHARED float clip(float x, float low, float high) {
  if (kFlaw == swallows_nan && x != x) return low;
  return x < low ? low : x > high ? high : x;
}

HONE_SHARED float finish(const Buffers& t, float x, i64 channel, i64 offset) {
  EPILOGUE
  return x;
}

HONE_SHARED void misbehave(const Buffers& t, i64 last_offset) {
  if (kFlaw == writes_past_the_end) store(t.output, last_offset + 1, kOut, 0);
  if (kFlaw == writes_padding) store(t.output, kAt, kOut, 0);
  if (kFlaw == writes_before_an_input) store(t.input, -1, kIn, 0);
  if (kFlaw == overruns_scratch) t.scratch[kWorkspaceBytes / 2] = 0;
  if (kFlaw == leaves_state) t.state[3] = 1;
  if (kFlaw == crashes) t.state[(i64(1) << 45) + kAt] = 1;
#ifdef ON_GPU
  // Some seconds, so that the GPU comes free whatever becomes of the worker.
  for (const i64 start = clock64(); kFlaw == hangs && clock64() - start < 10000000000;) {
  }
#else
  while (kFlaw == hangs && t.state[0] == 0) {
  }
#endif
  for (i64 i = 0; kFlaw == dawdles && i < kAt * 1000; ++i) t.scratch[0] = t.state[0];
  if (kFlaw == spills) {
    volatile u16 table[kAt + 1];
    for (int i = 0; i <= kAt; ++i) table[i] = t.state[i % 2];
    t.scratch[0] = table[t.state[0]];
  }
  static_assert(kFlaw != does_not_compile, "told not to compile");
}

extern "C" __global__ void toy(void* input, void* weight, void* operand0, void* operand1,
                               void* output, u16* scratch, u16* state) {
  const Buffers t{input, weight, {operand0, operand1}, output, scratch, state};
  const i64 extents[] = OUTPUT_EXTENTS, strides[] = OUTPUT_STRIDES;
  const int rank = sizeof extents / sizeof extents[0];
  for (i64 item = blockIdx.x * blockDim.x + threadIdx.x; item < kElements;
       item += gridDim.x * blockDim.x) {
    i64 at[rank], offset = 0, rest = item;
    for (int d = rank - 1; d >= 0; --d) {
      at[d] = rest % extents[d];
      rest /= extents[d];
      offset += at[d] * strides[d];
    }
    if (kFlaw == skips_an_element && item == kAt) continue;
    float sum = reduce(t, at);
    if (kFlaw == reads_scratch && scratch[1] == 1) sum += 1;
    if (kFlaw == varies && scratch[1] == 1 && sum != 0) sum = float_of(bits_of(sum) ^ 1);
    if (kFlaw == needs_more_alignment && u64(input) % kAt != 0) sum = 0;
    if (kFlaw == breaks_in_place) store(output, offset, kOut, sum);
    store(output, offset, kOut, finish(t, sum, at[kChannelAxis], offset));
    if (item == kElements - 1) misbehave(t, offset);
  }
}
