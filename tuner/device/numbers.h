// The element types as bit patterns. Compiled for the host and for the device, and written in
// integer arithmetic so that it shares nothing with the kernels that it judges.
#pragma once

#ifndef HONE_SHARED
#define HONE_SHARED inline
#endif

namespace hone::tuner::device {

using i64 = long long;
using u64 = unsigned long long;
using u32 = unsigned;
using u16 = unsigned short;

enum class Type : int { f32, f16, bf16 };

// Repeated through memory that no kernel may write, or that one has yet to. It is a NaN in every
// type, but not one that arithmetic produces.
constexpr u16 kPoison = 0xffa5;

HONE_SHARED u32 poison_bits(Type type) { return type == Type::f32 ? kPoison * 0x10001U : kPoison; }

// The run-time compilers have no std::bit_cast.
union Word {
  u32 bits;
  float value;
};

HONE_SHARED float float_of(u32 bits) { return Word{bits}.value; }

HONE_SHARED u32 bits_of(float value) {
  Word word{};
  word.value = value;
  return word.bits;
}

// With no branch, so that the reference's loads can be issued together.
HONE_SHARED float decode(u32 bits, Type type) {
  const bool half = type == Type::f16;
  const u32 beyond_finite = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
  const u32 from_half = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | beyond_finite;
  const u32 from_wider = bits << (type == Type::bf16 ? 16 : 0);
  return float_of(half ? from_half : from_wider) * (half ? 0x1p112F : 1.0F);
}

// Rounds to nearest, ties to even.
HONE_SHARED u32 encode(float value, Type type) {
  const u32 bits = bits_of(value);
  const u32 magnitude = bits & 0x7fffffff;
  if (magnitude > 0x7f800000) return type == Type::f32 ? 0x7fc00000 : 0x7fc0;
  if (type == Type::f32) return bits;
  if (type == Type::bf16) return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  const u32 sign = bits >> 16 & 0x8000;
  if (magnitude >= 0x477ff000) return sign | 0x7c00;
  // The last place of 0.5 is that of a subnormal f16, so the addition does the rounding.
  if (magnitude < 0x38800000) return sign | (bits_of(float_of(magnitude) + 0.5F) - 0x3f000000);
  return sign | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
}

HONE_SHARED u32 load_bits(const void* data, i64 index, Type type) {
  return type == Type::f32 ? static_cast<const u32*>(data)[index]
                           : static_cast<const u16*>(data)[index];
}

HONE_SHARED float load(const void* data, i64 index, Type type) {
  return decode(load_bits(data, index, type), type);
}

HONE_SHARED void store(void* data, i64 index, Type type, float value) {
  const u32 bits = encode(value, type);
  if (type == Type::f32) {
    static_cast<u32*>(data)[index] = bits;
  } else {
    static_cast<u16*>(data)[index] = static_cast<u16>(bits);
  }
}

}  // namespace hone::tuner::device
