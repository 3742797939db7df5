#pragma once

#include <cstdint>
#include <initializer_list>

namespace hone::kernels {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t step) { return ceil_div(a, step) * step; }

// The smallest share that covers `all` in as few parts as shares of `most` would.
constexpr int64_t even_share(int64_t all, int64_t most) {
  return ceil_div(all, ceil_div(all, most));
}

// The largest power of two, up to `limit`, that divides all of `multiples`.
constexpr int widest_vector(int limit, std::initializer_list<int64_t> multiples) {
  int64_t bits = limit;
  for (const int64_t multiple : multiples) bits |= multiple;
  return static_cast<int>(bits & -bits);
}

}  // namespace hone::kernels
