// Rotary embedding. A thread takes Cfg::vector pairs of one token in Cfg::tile_heads heads, which
// share one read of the tables.
#pragma once

#include "kernels/device/epilogue.h"
#include "kernels/device/grid.h"

namespace hone::device {

enum class Positions { per_token = 1, start = 2, gathered = 3 };

// The row of the tables for one token. Negative positions become too large.
template <class Cfg>
HONE_FN u64 table_row(const i64* positions, int batch, int token) {
  const u64 flat = u64(batch) * Cfg::seq + token;
  if (Cfg::positions == int(Positions::gathered)) return flat;
  const bool offset = Cfg::positions == int(Positions::start);
  const Chunk<2> read = load_chunk<8>(positions + (offset ? batch : flat), true);
  return (u64(read.word[1]) << 32 | read.word[0]) + (offset ? token : 0);
}

template <class Cfg>
HONE_FN void rope(const typename Cfg::In* input, const typename Cfg::In* cos_table,
                  const typename Cfg::In* sin_table, const i64* positions,
                  const Destination<Cfg>& to) {
  using T = typename Cfg::In;
  using Index = typename Cfg::Index;
  constexpr int n = Cfg::vector;
  constexpr int half = Cfg::rotary_dim / 2;

  release_successor_if<Cfg>(Release::early);
  auto rest = block_index<typename Cfg::Grid>() * Cfg::threads + threadIdx.x;
  const int pair = peel(rest, ceil_div(Cfg::head_dim, 2 * n)) * n;
  int head = Cfg::heads_inner ? peel(rest, Cfg::heads / Cfg::tile_heads) : 0;
  const int token = peel(rest, Cfg::seq);
  if (!Cfg::heads_inner) head = peel(rest, Cfg::heads / Cfg::tile_heads);
  if (rest >= Cfg::batch) return;
  const int batch = int(rest);
  const bool rotates = Cfg::rotary_dim == Cfg::head_dim || pair < half;
  const bool adjacent = Cfg::interleaved || !rotates;
  const Index first = Index(batch) * Cfg::batch_stride + Index(token) * Cfg::token_stride +
                      Index(head) * Cfg::tile_heads * Cfg::head_stride +
                      (adjacent ? 2 * pair : pair);
  const auto offset = [&](int h, int side) {
    return first + Index(h) * Cfg::head_stride + side * (adjacent ? n : half);
  };
  // The last element of an odd head has no partner.
  const auto exists = [&](int side) {
    return Cfg::head_dim % 2 == 0 || 2 * pair + side < Cfg::head_dim;
  };

  wait_for_predecessor();
  release_successor_if<Cfg>(Release::after_wait);
  const u64 row = table_row<Cfg>(positions, batch, token);
  Vec<T, n> values[Cfg::tile_heads][2];
  HONE_UNROLL for (int i = 0; i < 2 * Cfg::tile_heads; ++i) {
    values[i / 2][i % 2] = load<n>(Address<T>{input + offset(i / 2, i % 2), exists(i % 2)});
  }
  const bool known = row < u64(Cfg::table_rows);
  const u64 entry = known ? row * half + pair : 0;
  const auto cos = load<n>(Address<T>{cos_table + entry, bool(known & rotates)});
  const auto sin = load<n>(Address<T>{sin_table + entry, bool(known & rotates)});
  release_successor_if<Cfg>(Release::late);

  HONE_UNROLL for (int h = 0; h < Cfg::tile_heads; ++h) {
    float results[2 * n];
    HONE_UNROLL for (int i = 0; i < n; ++i) {
      const int a = Cfg::interleaved ? 2 * i : i;
      const int b = Cfg::interleaved ? 2 * i + 1 : n + i;
      const float x = values[h][a / n][a % n];
      const float y = values[h][b / n][b % n];
      const float c = known ? cos[i] : __uint_as_float(0x7fc00000U);
      results[a] = rotates ? fmaf(x, c, -y * sin[i]) : x;
      results[b] = rotates ? fmaf(y, c, x * sin[i]) : y;
    }
    HONE_UNROLL for (int side = 0; side < 2; ++side) {
      if (!exists(side)) continue;
      store(to.output + offset(h, side), round_to<typename Cfg::Out, n>(results + side * n));
    }
  }
}

}  // namespace hone::device
