#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace hone::formats {

// The value of an IEEE 754 binary16 number.
inline float widen_half(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1F;
  const int fraction = bits & 0x3FF;
  float size = std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 0x400),
                          std::max(exponent, 1) - 25);
  if (exponent == 0x1F) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

}  // namespace hone::formats
