// Short vectors in registers, and how they move to and from memory.
#pragma once

#include "kernels/device/arch/interface.h"

namespace hone::device {

// Kept as whole words, so that 16-bit elements stay packed until they are used.
template <class T, int N>
struct Vec {
  static constexpr int bytes = N * bytes_of<T>;
  static constexpr int words = (bytes + 3) / 4;
  u32 word[words];

  HONE_FN u32 bits(int i) const {
    if constexpr (same<T, float>) return word[i];
    return i % 2 == 0 ? word[i / 2] & 0xffffU : word[i / 2] >> 16;
  }

  // Elements must be set in rising order.
  HONE_FN void set_bits(int i, u32 value) {
    if constexpr (same<T, float>) {
      word[i] = value;
    } else {
      word[i / 2] = i % 2 == 0 ? value : word[i / 2] | value << 16;
    }
  }

  HONE_FN float operator[](int i) const {
    if constexpr (same<T, f16>) return widen(f16{u16(bits(i))});
    if constexpr (same<T, bf16>) {
      return __uint_as_float(i % 2 == 0 ? word[i / 2] << 16 : word[i / 2] & 0xffff0000U);
    }
    return __uint_as_float(bits(i));
  }

  template <int Count>
  HONE_FN Vec<T, Count> slice(int first) const {
    Vec<T, Count> part;
    HONE_UNROLL for (int w = 0; w < part.words; ++w) {
      part.word[w] = word[first * bytes_of<T> / 4 + w];
    }
    return part;
  }
};

template <class T, int N>
HONE_FN Vec<T, N> round_to(const float* values) {
  Vec<T, N> rounded;
  HONE_UNROLL for (int w = 0; w < rounded.words; ++w) {
    if constexpr (same<T, float>) {
      rounded.word[w] = __float_as_uint(values[w]);
    } else {
      rounded.word[w] = narrow<T>(values[2 * w], N > 1 ? values[2 * w + 1] : 0.F);
    }
  }
  return rounded;
}

// In all that follows, N is a power of two and memory is aligned to N elements or to 16 bytes.

// From global memory.
template <int N, class T>
HONE_FN Vec<T, N> load(Address<T> from) {
  Vec<T, N> value;
  constexpr int step = lesser(Vec<T, N>::words, 4);
  HONE_UNROLL for (int w = 0; w < value.words; w += step) {
    const auto chunk = load_chunk<lesser(Vec<T, N>::bytes, 16)>(
        reinterpret_cast<const char*>(from.pointer) + 4 * w, from.valid);
    HONE_UNROLL for (int i = 0; i < step; ++i) value.word[w + i] = chunk.word[i];
  }
  return value;
}

// From shared memory.
template <int N, class T>
HONE_FN Vec<T, N> load(const T* from) {
  Vec<T, N> value;
  if constexpr (Vec<T, N>::bytes == 2) {
    value.word[0] = from->bits;
  } else {
    constexpr int step = lesser(Vec<T, N>::words, 4);
    HONE_UNROLL for (int w = 0; w < value.words; w += step) {
      const Chunk<step> chunk = reinterpret_cast<const Chunk<step>*>(from)[w / step];
      HONE_UNROLL for (int i = 0; i < step; ++i) value.word[w + i] = chunk.word[i];
    }
  }
  return value;
}

template <class T, int N>
HONE_FN void store(T* to, const Vec<T, N>& value) {
  if constexpr (Vec<T, N>::bytes == 2) {
    to->bits = u16(value.word[0]);
  } else {
    constexpr int step = lesser(Vec<T, N>::words, 4);
    HONE_UNROLL for (int w = 0; w < value.words; w += step) {
      Chunk<step> chunk;
      HONE_UNROLL for (int i = 0; i < step; ++i) chunk.word[i] = value.word[w + i];
      reinterpret_cast<Chunk<step>*>(to)[w / step] = chunk;
    }
  }
}

// N elements, read in runs of Run: locate(i) says where the run that starts with element i is.
template <class T, int N, int Run, class Locate>
HONE_FN Vec<T, N> gather(Locate locate) {
  Vec<T, N> value;
  HONE_UNROLL for (int i = 0; i < N; i += Run) {
    const Vec<T, Run> run = load<Run>(locate(i));
    if constexpr (Vec<T, Run>::bytes == 2) {
      value.set_bits(i, run.word[0]);
    } else {
      HONE_UNROLL for (int w = 0; w < run.words; ++w) {
        value.word[i * bytes_of<T> / 4 + w] = run.word[w];
      }
    }
  }
  return value;
}

}  // namespace hone::device
