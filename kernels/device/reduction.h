// From partial sums to the output of a product. k may be split over a block's waves (`slices`),
// over a cluster and over the grid (`splits`); the parts are added in that order, and then the
// epilogue applies, once.
#pragma once

#include "kernels/device/grid.h"
#include "kernels/device/output.h"

namespace hone::device {

// A block's share of a product, and its way to the output. Every thread of the block calls
// finish(); the first Cfg::workers do the work, and only they fetch.
template <class Cfg>
class Reduction {
  using Run = OutputRun<Cfg, Cfg::out_vector>;
  static constexpr int parts = Cfg::cluster * Cfg::splits;
  // The blocks of a cluster share the tile's runs out.
  static constexpr int share = ceil_div(Run::a_tile, Cfg::cluster);
  static constexpr int a_worker = ceil_div(share, Cfg::workers);
  static constexpr int together = lesser(a_worker, 4);
  static constexpr int passes = ceil_div(a_worker, together);
  static constexpr bool writes_output = Cfg::splits == 1 || Cfg::join != int(Join::second_kernel);

 public:
  HONE_FN explicit Reduction(const Destination<Cfg>& to)
      : to_(to),
        tile_(block() / (parts * Cfg::sharers) * Cfg::sharers + block() % Cfg::sharers),
        part_(int(block() / Cfg::sharers % parts)) {
    aim(0);
  }

  HONE_FN const OutputTile<Cfg>& tile() const { return tile_; }
  // Which of the cluster's and the grid's shares of k this block sums.
  HONE_FN int part() const { return part_; }

  HONE_FN void fetch_biases() {
    if (writes_output) each_run([&](Run& run) { run.fetch_biases(to_); });
  }
  HONE_FN void fetch_residuals() {
    if (writes_output) each_run([&](Run& run) { run.fetch_residuals(to_); });
  }

  // Overwrites the start of shared memory. `sums` has each_sum() as in WaveTile.
  template <class Sums>
  HONE_FN void finish(const Sums& sums) {
    sums.each_sum([&](int slice, int left, int right, float sum) {
      const int offset =
          Cfg::left_contiguous ? right * Cfg::sums_pitch + left : left * Cfg::sums_pitch + right;
      shared()[slice * Cfg::sums_a_slice + offset] = sum;
    });
    release_successor_if<Cfg>(Release::late);
    if constexpr (Cfg::cluster > 1) {
      cluster_sync();
    } else {
      __syncthreads();
    }
    each_pass(Cfg::splits == 1, [&](Run& run) {
      typename Run::Sums total = {};
      if (run.valid()) add_slices(run, total);
      if (Cfg::splits == 1) {
        run.write(to_, total);
      } else {
        run.hand_in(to_, tile_, part_ / Cfg::cluster, total);
      }
    });
    if constexpr (Cfg::splits > 1 && writes_output) join();
    if constexpr (Cfg::cluster > 1) cluster_linger();
  }

 private:
  static HONE_FN auto block() { return block_index<typename Cfg::Grid>(); }
  static HONE_FN float* shared() { return reinterpret_cast<float*>(shared_memory()); }
  HONE_FN int rank() const { return int(u32(part_) % Cfg::cluster); }

  template <class Visit>
  HONE_FN void each_run(Visit visit) {
    HONE_UNROLL for (int i = 0; i < together; ++i) visit(runs_[i]);
  }

  HONE_FN void aim(int pass) {
    HONE_UNROLL for (int i = 0; i < together; ++i) {
      const u32 mine = (pass * together + i) * Cfg::workers + threadIdx.x;
      const u32 number = rank() * share + mine;
      runs_[i].aim(tile_, number,
                   (Cfg::workers == Cfg::threads || threadIdx.x < Cfg::workers) &
                       (passes * together * Cfg::workers == share || mine < share) &
                       (Run::a_tile % Cfg::cluster == 0 || number < Run::a_tile));
    }
  }

  // The first pass's runs must be aimed already, and fetched if `fetching`.
  template <class Visit>
  HONE_FN void each_pass(bool fetching, Visit visit) {
    HONE_NO_UNROLL for (int pass = 1;; ++pass) {
      each_run(visit);
      if (pass == passes) break;
      prepare(pass, fetching);
    }
  }

  HONE_FN void prepare(int pass, bool fetching) {
    aim(pass);
    if (!fetching) return;
    fetch_biases();
    fetch_residuals();
  }

  HONE_FN void add_slices(const Run& run, typename Run::Sums& total) const {
    HONE_UNROLL for (int block = 0; block < Cfg::cluster; ++block) {
      const float* from = shared() + run.shared_offset();
      if constexpr (Cfg::cluster > 1) from = in_block(from, block);
      HONE_UNROLL for (int slice = 0; slice < Cfg::slices; ++slice) {
        const auto part = load<Run::size>(from + slice * Cfg::sums_a_slice);
        HONE_UNROLL for (int i = 0; i < Run::size; ++i) {
          total[i] = block + slice == 0 ? part[i] : total[i] + part[i];
        }
      }
    }
  }

  HONE_FN void join() {
    u32* arrivals = to_.state + u32(tile_.index) * Cfg::cluster + rank();
    u32& earlier = *reinterpret_cast<u32*>(shared() + Cfg::slices * Cfg::sums_a_slice);
    device_fence();
    __syncthreads();
    if (threadIdx.x == 0) earlier = atomicAdd(arrivals, 1U);
    __syncthreads();
    if (earlier != Cfg::splits - 1) return;
    device_fence();
    if (threadIdx.x == 0) *arrivals = 0;
    if (passes > 1) prepare(0, true);
    each_pass(true, [&](Run& run) {
      typename Run::Sums total = {};
      run.collect(to_, tile_, total);
      run.write(to_, total);
    });
  }

  const Destination<Cfg>& to_;
  OutputTile<Cfg> tile_;
  int part_;
  Run runs_[together];
};

// The kernel of Join::second_kernel: one run a thread.
template <class Cfg>
HONE_FN void join_splits(const Destination<Cfg>& to) {
  using Run = OutputRun<Cfg, Cfg::join_vector>;
  constexpr int blocks_a_tile = ceil_div(Run::a_tile, Cfg::join_threads);
  release_successor();
  const OutputTile<Cfg> tile(blockIdx.x / blocks_a_tile);
  const u32 number = blockIdx.x % blocks_a_tile * Cfg::join_threads + threadIdx.x;
  Run run;
  run.aim(tile, number, number < Run::a_tile);
  read_weights_and_wait<Cfg>([&] { run.fetch_biases(to); });
  run.fetch_residuals(to);
  typename Run::Sums total = {};
  run.collect(to, tile, total);
  run.write(to, total);
}

}  // namespace hone::device
