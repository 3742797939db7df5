// Where a product's outputs and partial sums live.
#pragma once

#include "kernels/device/epilogue.h"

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

}  // namespace hone::device
