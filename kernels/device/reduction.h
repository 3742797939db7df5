// From partial sums to the output of a product. k may be split over a block's waves (`slices`),
// over a cluster and over the grid (`splits`); the parts are added in that order, and then the
// epilogue applies, once.
#pragma once

#include "kernels/device/epilogue.h"
#include "kernels/device/grid.h"

namespace hone::device {

// How the grid's parts meet: in scratch, summed by whichever block arrives last or by a kernel of
// its own, or added into zeroed state in any order.
enum class Join { last_block, second_kernel, atomics };

// A tile of the output. Where two blocks share one side's operand (it is `halved`), their tiles
// have neighbouring numbers and lie side by side along the other.
template <class Cfg>
struct OutputTile {
  using Unsigned = typename Cfg::Grid::Unsigned;
  Unsigned index;
  int batch, left, right;

  // Tiles run through bands of the left side, so that blocks in flight share operands in the L2.
  HONE_FN explicit OutputTile(Unsigned number) : index(number) {
    const int half = peel(number, Cfg::sharers);
    constexpr u32 lefts = Cfg::Left::tiles;
    constexpr u32 band = Cfg::band;
    constexpr u32 short_band = lefts % band == 0 ? band : lefts % band;
    constexpr Unsigned a_batch = Unsigned(lefts) * Cfg::Right::tiles;
    constexpr Unsigned a_band = Unsigned(band) * Cfg::Right::tiles;
    batch = Cfg::batches == 1 ? 0 : int(number / a_batch);
    if (Cfg::batches > 1) number %= a_batch;
    const u32 first = band == lefts ? 0 : u32(number / a_band) * band;
    if (band < lefts) number %= a_band;
    const bool whole = short_band == band || first + band <= lefts;
    left = int(first + (whole ? number % band : number % short_band));
    right = int(whole ? number / band : number / short_band);
    left = (Cfg::Right::halved ? 2 * left + half : left) * Cfg::Left::tile;
    right = (Cfg::Left::halved ? 2 * right + half : right) * Cfg::Right::tile;
  }
};

// One element of the output.
template <class Cfg>
struct OutputPlace {
  using Index = typename Cfg::Index;
  Index offset;
  int channel;
  bool valid;

  HONE_FN OutputPlace(int batch, int left, int right)
      : offset(Index(batch) * Cfg::out_batch_stride + along<typename Cfg::Left>(left) +
               along<typename Cfg::Right>(right)),
        channel(batch * Cfg::channels_a_batch + (Cfg::Left::weights ? left : right)),
        valid(inside<typename Cfg::Left>(left) & inside<typename Cfg::Right>(right)) {}

  template <class Side>
  static HONE_FN Index along(u32 row) {
    if (Side::out_plane >= Side::rows) return Index(row) * Side::out_stride;
    return Index(row / Side::out_plane) * Side::out_plane_stride +
           Index(row % Side::out_plane) * Side::out_stride;
  }

  template <class Side>
  static HONE_FN bool inside(int row) {
    return !Side::ragged || row < Side::rows;
  }
};

// The unit of finishing work: `Size` neighbouring outputs.
template <class Cfg, int Size>
class OutputRun {
 public:
  static constexpr int size = Size;
  static constexpr int a_line = (Cfg::left_contiguous ? Cfg::Left::tile : Cfg::Right::tile) / size;
  static constexpr int a_tile = Cfg::Left::tile * Cfg::Right::tile / size;
  using Sums = float[size];

  HONE_FN void aim(const OutputTile<Cfg>& tile, u32 number, bool wanted) {
    number_ = number;
    const int across = int(number % a_line) * size;
    const int down = int(number / a_line);
    const OutputPlace<Cfg> place(tile.batch, tile.left + (Cfg::left_contiguous ? across : down),
                                 tile.right + (Cfg::left_contiguous ? down : across));
    offset_ = place.offset;
    channel_ = place.channel;
    valid_ = wanted & place.valid;
  }

  HONE_FN bool valid() const { return valid_; }
  HONE_FN int shared_offset() const {
    return int(number_ / a_line * Cfg::sums_pitch + number_ % a_line * size);
  }

  HONE_FN void fetch_biases(const Destination<Cfg>& to) { biases_.fetch(to, channel_, valid_); }
  HONE_FN void fetch_residuals(const Destination<Cfg>& to) {
    residuals_.fetch(to, offset_, valid_);
  }

  HONE_FN void write(const Destination<Cfg>& to, const Sums& sums) const {
    if (valid_) store(to.output + offset_, apply_epilogue(sums, biases_, residuals_));
  }

  HONE_FN void hand_in(const Destination<Cfg>& to, const OutputTile<Cfg>& tile, int split,
                       const Sums& sums) const {
    if (!valid_) return;
    if constexpr (atomic) {
      HONE_UNROLL for (int i = 0; i < size; ++i) atomicAdd(partial(to, tile, 0) + i, sums[i]);
    } else {
      store(partial(to, tile, split), round_to<float, size>(sums));
    }
  }

  HONE_FN void collect(const Destination<Cfg>& to, const OutputTile<Cfg>& tile, Sums& sums) const {
    constexpr int together = lesser(parts, 64 / size);
    HONE_NO_UNROLL for (int first = 0; first < parts; first += together) {
      Vec<float, size> part[together];
      HONE_UNROLL for (int p = 0; p < together; ++p) {
        const bool exists = parts % together == 0 || first + p < parts;
        part[p] = load<size>(Address<float>{partial(to, tile, first + p), bool(valid_ & exists)});
      }
      HONE_UNROLL for (int p = 0; p < together; ++p) {
        HONE_UNROLL for (int i = 0; i < size; ++i) sums[i] += part[p][i];
      }
    }
    if (atomic && valid_) store(partial(to, tile, 0), Vec<float, size>{});
  }

 private:
  static constexpr bool atomic = Cfg::join == int(Join::atomics);
  static constexpr int parts = atomic ? 1 : Cfg::splits;
  static constexpr int channels = Cfg::left_contiguous == Cfg::Left::weights ? size : 1;

  HONE_FN float* partial(const Destination<Cfg>& to, const OutputTile<Cfg>& tile, int part) const {
    float* all = atomic ? reinterpret_cast<float*>(to.state + Cfg::counters) : to.scratch;
    return all + (u32(tile.index) * parts * a_tile + number_) * size + part * a_tile * size;
  }

  Biases<Cfg, channels> biases_;
  Residuals<Cfg, size> residuals_;
  typename Cfg::Index offset_;
  u32 number_;
  int channel_;
  bool valid_;
};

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
