#include "db/neighbours.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "db/codec.h"
#include "proto/tensors.h"

namespace hone::db {
namespace {

std::string manner_of(const v1::Problem& problem) {
  if (problem.has_gemm()) {
    return fmt::format("gemm {} {}", problem.gemm().trans_a(), problem.gemm().trans_b());
  }
  if (problem.has_rope()) {
    return fmt::format("rope {} {}", problem.rope().interleaved(), int{problem.rope().layout()});
  }
  const ConvShape s(problem.conv());
  return fmt::format("conv {} {} {} {} {} {} {}", s.filter_h, s.filter_w, s.stride_h, s.stride_w,
                     s.channels_last, s.groups == 1, s.groups == s.channels);
}

std::array<int64_t, 4> main_extents(const v1::Problem& problem) {
  if (problem.has_conv()) {
    const ConvShape s(problem.conv());
    return {s.batch, s.out_h * s.out_w, s.channels, s.filters};
  }
  const v1::Gemm& gemm = problem.gemm();
  const v1::Rope& rope = problem.rope();
  if (problem.has_gemm()) return {gemm.batch(), gemm.m(), gemm.n(), gemm.k()};
  return {rope.batch(), rope.heads(), rope.seq(), rope.head_dim()};
}

double doublings(int64_t extent) { return std::log2(1 + static_cast<double>(extent)); }

}  // namespace

int64_t kin_of(const v1::Record& key) {
  return checksum(fmt::format("{} {} {}", manner_of(key.problem()),
                              element_bytes(key.problem().dtype()),
                              key.device().SerializeAsString()));
}

int64_t size_of(const v1::Problem& problem) {
  return std::lround(1000 * std::log2(1 + flops(problem)));
}

double distance(const v1::Problem& a, const v1::Problem& b) {
  const auto from = main_extents(a);
  const auto to = main_extents(b);
  double sum = 0;
  for (size_t i = 0; i < from.size(); ++i) {
    sum += std::abs(doublings(from.at(i)) - doublings(to.at(i)));
  }
  return sum;
}

}  // namespace hone::db
