// Copies an operand whose pitch the copy engine cannot take to scratch, with one that it can.
#pragma once

#include "kernels/device/epilogue.h"

namespace hone::device {

template <class Cfg>
HONE_FN void repack(const typename Cfg::In* data, const Destination<Cfg>& to) {
  using T = typename Cfg::In;
  using Index = typename Cfg::Index;
  using From = typename Cfg::Repack;
  constexpr int units = ceil_div(From::length, 8);

  release_successor();
  u64 line = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  const int first = peel(line, units) * 8;
  const bool valid = line < From::lines;
  wait_for_predecessor();
  const auto unit = gather<T, 8, From::vector>([&](int i) {
    return Address<T>{data + Index(line) * From::pitch + first + i,
                      bool(valid & (first + i < From::length))};
  });
  if (valid) store(reinterpret_cast<T*>(to.scratch) + line * units * 8 + first, unit);
}

}  // namespace hone::device
