// Judges what a candidate left in memory, so that only a few counters cross to the host.

namespace hone::tuner::device {

// One thread's share of the findings. It meets its items in rising order.
struct Tally {
  u64 wrong = 0, first = 0, last = 0;
};

HONE_SHARED void note(Tally& tally, i64 index) {
  if (tally.wrong++ == 0) tally.first = index;
  tally.last = index;
}

HONE_SHARED void report(const Tally& tally, Findings* findings) {
  if (tally.wrong == 0) return;
  atomicAdd(&findings->wrong, tally.wrong);
  atomicMax(&findings->first_inverted, ~tally.first);
  atomicMax(&findings->last, tally.last);
}

HONE_SHARED void add_to_checksum(u64 sum, Findings* findings) {
  atomicAdd(&findings->checksum[threadIdx.x % kChecksumSlots], sum);
}

extern "C" __global__ void tuner_compare(const Compare c) {
  const Type type = c.bounds.type;
  const u32 poison = poison_bits(type);
  Tally tally;
  u64 unwritten = 0, sum = 0;
  for (i64 i = first_item(); i < c.count; i += item_stride()) {
    const u32 bits = load_bits(c.got, i, type), low_bits = load_bits(c.bounds.low, i, type);
    const float got = decode(bits, type), low = decode(low_bits, type);
    const float high = load(c.bounds.high, i, type);
    // The gaps of a padded output are poison in the bounds too.
    const bool right = bits == poison || low_bits == poison ? bits == low_bits
                       : low != low                         ? got != got
                                                            : low <= got && got <= high;
    if (!right) note(tally, i), unwritten += bits == poison;
    sum += bits * u64(2 * i + 1);
  }
  report(tally, c.findings);
  if (unwritten) atomicAdd(&c.findings->unwritten, unwritten);
  add_to_checksum(sum, c.findings);
}

extern "C" __global__ void tuner_inspect(const Bands all) {
  for (int b = 0; b < all.count; ++b) {
    const Band band = all.bands[b];
    Tally tally;
    for (i64 i = first_item(); i < band.count; i += item_stride()) {
      if (band.data[i] != band.value) note(tally, i);
    }
    report(tally, all.findings + b);
  }
}

// Also the cache flush: it reads everything and leaves next to nothing to be written back.
extern "C" __global__ void tuner_checksum(const Checksum c) {
  u64 sum = 0;
  for (i64 i = first_item(); i < c.count; i += item_stride()) {
    const Chunk chunk = c.data[i];
    sum += (chunk.low + 3 * chunk.high) * u64(2 * i + 1);
  }
  add_to_checksum(sum, c.findings);
}

}  // namespace hone::tuner::device
