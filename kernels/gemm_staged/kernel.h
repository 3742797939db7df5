// A product whose operands pass through a ring of shared-memory stages, so that a block's waves
// share what is read, and reading runs ahead of multiplying.
#pragma once

#include "kernels/device/operand.h"
#include "kernels/device/reduction.h"
#include "kernels/device/wave_tile.h"

namespace hone::device {

// One side's stages, each Side::tile rows by Cfg::k_tile. Threads copy them in units.
template <class Cfg, class Side>
class Stages {
  using T = typename Cfg::In;
  static constexpr int unit = Side::read_along_k ? 16 / bytes_of<T> : Side::vector;
  static constexpr int run = Side::read_along_k ? Row<Cfg, Side>::k_run : unit;
  static constexpr int row_units = Side::read_along_k ? Side::tile : Side::tile / unit;
  static constexpr int k_units = Side::read_along_k ? Cfg::k_tile / unit : Cfg::k_tile;
  static constexpr int a_thread = ceil_div(row_units * k_units, Cfg::threads);
  static constexpr int minor = Side::copy_along_k ? k_units : row_units;
  static constexpr int lines = ceil_div(Cfg::threads, minor);
  // Offsets of own and shifted places add up, the skew's steps included.
  static constexpr bool regular =
      Cfg::threads % minor == 0 &&
      (Side::skew == 0 || lines % Cfg::k_vector == 0 || Cfg::k_vector % lines == 0);
  static constexpr bool async = Cfg::async_copy && run * bytes_of<T> >= 4;

 public:
  HONE_FN Stages(T* ring, const T* data, int batch, int first_row) : ring_(ring) {
    HONE_UNROLL for (int u = 0; u < a_thread; ++u) {
      rows_[u] = {data, batch, first_row + own(u).row + shift(u).row};
    }
  }

  HONE_FN void request(int stage, int first_k) {
    HONE_UNROLL for (int u = 0; u < a_thread; ++u) {
      if (!exists(u)) continue;
      const auto locate = [&](int i) { return rows_[u].at(first_k + own(u).k, shift(u).k + i); };
      if constexpr (async) {
        HONE_UNROLL for (int i = 0; i < unit; i += run) {
          const Address<T> from = locate(i);
          copy_async<run * bytes_of<T>>(home(stage, u) + i, from.pointer, from.valid);
        }
      } else {
        held_[u] = gather<T, unit, run>(locate);
      }
    }
  }

  // Completes a request that went through registers.
  HONE_FN void land(int stage) const {
    if constexpr (!async) {
      HONE_UNROLL for (int u = 0; u < a_thread; ++u) {
        if (exists(u)) store(home(stage, u), held_[u]);
      }
    }
  }

  // `row` and `k` are the lane's first, and `more_k` is known when compiling.
  HONE_FN Step<Cfg, Side> read(int stage, int row, int k, int more_k) const {
    const T* first = at(stage, {row, k});
    const auto slot = [&](int s, int i) {
      return first + offset({row_of<Side>(0, s), more_k + i});
    };
    Step<Cfg, Side> step;
    step.read([&](int s) { return load<Cfg::k_vector>(slot(s, 0)); }, slot);
    return step;
  }

 private:
  struct Place {
    int row, k;
  };

  static HONE_FN bool exists(int u) {
    return (u + 1) * Cfg::threads <= row_units * k_units ||
           u * Cfg::threads + threadIdx.x < row_units * k_units;
  }

  // Neighbouring threads take units that are neighbours in global memory.
  static HONE_FN Place place(u32 number) {
    const int across = int(number % minor);
    const int down = int(number / minor);
    const int row = Side::copy_along_k ? down : across;
    const int k = Side::copy_along_k ? across : down;
    return Side::read_along_k ? Place{row, k * unit} : Place{row * unit, k};
  }

  // A thread's unit u is at own(u) + shift(u). Where they can, all its units share the first part,
  // so that one register addresses them.
  static HONE_FN Place own(int u) {
    return place(regular ? threadIdx.x % Cfg::threads : u * Cfg::threads + threadIdx.x);
  }
  static HONE_FN Place shift(int u) { return place(regular ? u * Cfg::threads : 0); }

  // The pitch and the skew spread what a wave reads at once over all banks.
  static HONE_FN int offset(Place p) {
    return Side::read_along_k
               ? p.row * Side::pitch + p.k
               : p.k * Side::pitch + int(u32(p.k) / Cfg::k_vector) * Side::skew + p.row;
  }
  HONE_FN T* at(int stage, Place p) const { return ring_ + stage * Side::stage_size + offset(p); }
  HONE_FN T* home(int stage, int u) const { return at(stage, own(u)) + offset(shift(u)); }

  T* ring_;
  Row<Cfg, Side> rows_[a_thread];
  Vec<T, unit> held_[a_thread];
};

template <class Cfg, class Tile>
HONE_FN void gemm_staged(const typename Cfg::In* left_data, const typename Cfg::In* right_data,
                         const Destination<Cfg>& to) {
  using Left = typename Cfg::Left;
  using Right = typename Cfg::Right;
  using Wave = WaveTile<Cfg, Tile>;
  constexpr int ahead = Cfg::stages - 1;
  constexpr int steps = Cfg::k_tile / (Cfg::slices * Wave::k_step);

  release_successor_if<Cfg>(Release::early);
  if (spare_block<typename Cfg::Grid>()) return;
  Reduction<Cfg> reduction(to);
  const auto& tile = reduction.tile();
  Wave wave;
  auto* ring = reinterpret_cast<typename Cfg::In*>(shared_memory());
  Stages<Cfg, Left> left(ring, left_data, tile.batch, tile.left);
  Stages<Cfg, Right> right(ring + lesser(Cfg::stages, Cfg::rounds) * Left::stage_size, right_data,
                           tile.batch, tile.right);
  const int first_k = reduction.part() * Cfg::rounds * Cfg::k_tile;

  const auto prime = [&](auto& side, bool last) {
    HONE_UNROLL for (int stage = 0; stage < ahead; ++stage) {
      if (stage < Cfg::rounds) {
        side.request(stage, first_k + stage * Cfg::k_tile);
        side.land(stage);
      }
      if (last) commit_copies();
    }
  };
  read_weights_and_wait<Cfg>([&] {
    reduction.fetch_biases();
    Left::weights ? prime(left, false) : prime(right, false);
  });
  reduction.fetch_residuals();
  Left::weights ? prime(right, true) : prime(left, true);

  int current = 0;
  int vacant = ahead;
  HONE_UNROLL_ROUNDS for (int round = 0; round < Cfg::rounds; ++round) {
    wait_for_copies<ahead - 1>();
    __syncthreads();
    const bool more = ahead < Cfg::rounds && round + ahead < Cfg::rounds;
    if (more) {
      left.request(vacant, first_k + (round + ahead) * Cfg::k_tile);
      right.request(vacant, first_k + (round + ahead) * Cfg::k_tile);
    }
    commit_copies();
    const int k = wave.slice() * steps * Wave::k_step + wave.first_k();
    HONE_UNROLL for (int step = 0; step < steps; ++step) {
      wave.multiply(left.read(current, wave.left_row(0), k, step * Wave::k_step),
                    right.read(current, wave.right_row(0), k, step * Wave::k_step));
    }
    if (more) {
      left.land(vacant);
      right.land(vacant);
    }
    vacant = current;
    current = current == ahead ? 0 : current + 1;
  }
  __syncthreads();
  reduction.finish(wave);
}

}  // namespace hone::device
