// The search space and plan of kernel.h.
#include <array>
#include <bit>

#include "kernels/arithmetic.h"
#include "kernels/convolution.h"
#include "kernels/cost.h"
#include "kernels/family.h"
#include "kernels/space.h"

namespace hone::kernels {
namespace depthwise {
namespace {

struct K {
  // A thread's outputs.
  int tile_c = 1, tile_h = 1, tile_w = 1;
  // A block's threads: along the channels, and over the image. With a halo the latter form a
  // rectangle `halo` wide; without, they follow each other through the batch.
  int block_c = 1, block_spots = 1, halo = 0;
  int staged_weights = 0;
  // Filter rows taken at once.
  int piece_h = 1;
  int release = kAfterWait;
};

constexpr auto kKnobs = std::to_array<Knob<K>>({{"tile_c", &K::tile_c},
                                                {"tile_h", &K::tile_h},
                                                {"tile_w", &K::tile_w},
                                                {"block_c", &K::block_c},
                                                {"block_spots", &K::block_spots},
                                                {"halo", &K::halo},
                                                {"staged_weights", &K::staged_weights},
                                                {"piece_h", &K::piece_h},
                                                {"release", &K::release}});

// What follows from the knobs along one axis of the image.
struct Axis {
  Axis(int64_t out, int tile, int64_t piece, int64_t stride, int64_t dilation)
      : piece(piece),
        spots(ceil_div(out, tile)),
        shared((dilation == 1 || piece == 1) && (stride <= piece || tile == 1)),
        patch(shared ? reach(tile, stride, piece, 1) : tile * piece) {}

  int64_t piece, spots;
  bool shared;
  int64_t patch;
};

int64_t piece_width(int64_t filter_w) {
  int64_t width = std::min<int64_t>(filter_w, 32);
  while (filter_w % width != 0) --width;
  return width;
}

struct Kernel {
  Kernel(const Task& task, const ConvShape& s, const K& k)
      : task(task),
        s(s),
        k(k),
        down(s.out_h, k.tile_h, k.piece_h, s.stride_h, s.dilation_h),
        across(s.out_w, k.tile_w, piece_width(s.filter_w), s.stride_w, s.dilation_w) {
    if (s.channels_last) {
      in_vector = s.filters == s.channels ? k.tile_c : 1;
      halo_vector = widest_vector(task.in_vector, {block_channels(), s.channels});
      out_vector = k.tile_c;
      return;
    }
    const int64_t step = k.tile_w * s.stride_w;
    if (across.shared) {
      halo_vector = widest_vector(task.in_vector, {s.in_w, step * std::max(1, k.halo)});
    }
    if (across.piece == s.filter_w) in_vector = widest_vector(halo_vector, {step});
    lead = round_up(s.pad_left, k.halo > 0 ? halo_vector : in_vector) - s.pad_left;
    out_vector = widest_vector(task.out_vector, {s.out_w, k.tile_w});
  }

  [[nodiscard]] int threads() const { return k.block_c * k.block_spots; }
  [[nodiscard]] int block_channels() const { return k.block_c * k.tile_c; }
  [[nodiscard]] int block_h() const { return k.block_spots / k.halo; }
  [[nodiscard]] int64_t taps() const { return s.filter_h * s.filter_w; }
  [[nodiscard]] int64_t piece_taps() const { return down.piece * across.piece; }
  [[nodiscard]] int64_t pieces() const { return taps() / piece_taps(); }
  [[nodiscard]] int64_t spots() const { return s.batch * down.spots * across.spots; }
  [[nodiscard]] int64_t channel_blocks() const { return ceil_div(s.filters, block_channels()); }
  [[nodiscard]] int64_t spot_blocks() const {
    if (k.halo == 0) return ceil_div(spots(), k.block_spots);
    return s.batch * ceil_div(down.spots, block_h()) * ceil_div(across.spots, k.halo);
  }

  // The columns that `threads` neighbours read, from their aligned start.
  [[nodiscard]] int64_t columns(int64_t threads) const {
    const int64_t own = lead + reach(k.tile_w, s.stride_w, s.filter_w, s.dilation_w);
    return (threads - 1) * k.tile_w * s.stride_w + round_up(own, s.channels_last ? 1 : in_vector);
  }
  [[nodiscard]] int64_t rows(int64_t threads) const {
    return reach(threads * k.tile_h, s.stride_h, s.filter_h, s.dilation_h);
  }
  [[nodiscard]] int64_t halo_h() const { return k.halo > 0 ? rows(block_h()) : 0; }
  [[nodiscard]] int64_t halo_w() const {
    return k.halo > 0 ? round_up(columns(k.halo), s.channels_last ? 1 : halo_vector) : 0;
  }
  [[nodiscard]] double halo_elements() const {
    return static_cast<double>(halo_h()) * static_cast<double>(halo_w()) * block_channels();
  }

  [[nodiscard]] int weight_vector() const {
    if (k.staged_weights == 0) {
      return piece_taps() == taps() ? widest_vector(task.in_vector, {k.tile_c * taps()}) : 1;
    }
    const int64_t size = block_channels() * taps();
    int vector = widest_vector(task.in_vector, {size, s.filters * taps()});
    while (vector > 1 && size / vector < threads()) vector /= 2;
    return vector;
  }
  [[nodiscard]] int weight_pitch() const { return block_channels() + std::min(k.tile_c, 4); }
  [[nodiscard]] int64_t weight_bytes() const {
    return k.staged_weights * round_up(4 * taps() * weight_pitch(), 16);
  }
  [[nodiscard]] int64_t shared_bytes() const {
    return weight_bytes() + static_cast<int64_t>(std::min(1e9, halo_elements())) * task.in_bytes;
  }

  // Cache lines under one access of a wave whose threads are `step` pixels apart.
  [[nodiscard]] double lines(int64_t step, int bytes) const {
    const double wave = std::min(task.target.wave_size, threads());
    if (s.channels_last) {
      const double together = std::min<double>(wave, k.block_c);
      const double run = together * k.tile_c * bytes;
      const bool aligned = std::has_single_bit(static_cast<unsigned>(k.block_c));
      return wave / together * (aligned ? std::ceil(run / 128) : 0.8 + run / 128);
    }
    const double together = std::min(wave, static_cast<double>(k.halo > 0 ? k.halo : across.spots));
    const double row_bytes = together * static_cast<double>(step) * bytes;
    return wave / together * std::max(row_bytes / 128, std::min(1.0, row_bytes * k.tile_h / 128));
  }

  // Memory moves in sectors of 32 bytes, whatever part of one a block wants.
  [[nodiscard]] double sector_waste(int bytes) const {
    const int run = block_channels() * bytes;
    return !s.channels_last || run % 32 == 0 || channel_blocks() == 1 ? 1 : 1 + 48.0 / run;
  }

  void add_input(Work& work) const {
    const int bytes = task.in_bytes;
    const auto pieces = static_cast<double>(this->pieces());
    const auto held =
        static_cast<double>(down.patch * round_up((lead + across.patch) * k.tile_c, in_vector));
    const double loads = pieces * held / in_vector;
    const double waves = std::ceil(1.0 * threads() / task.target.wave_size);
    if (bytes == 2) {
      work.instructions += pieces * static_cast<double>(down.patch * across.patch) * k.tile_c;
    }
    if (k.halo > 0) {
      const double copies = std::ceil(halo_elements() / halo_vector / threads());
      work.instructions += 20 + loads + 20 * copies;
      work.l1_cycles += waves * (loads * std::max(1.0, lines(k.tile_w * s.stride_w, bytes) / 2) +
                                 copies * (2 + halo_vector * bytes / 2.0));
      work.l2_bytes += halo_elements() * bytes;
      work.registers += static_cast<int>(std::min(held, 64.0));

      return;
    }
    const double own = static_cast<double>(rows(1)) * k.tile_w * static_cast<double>(s.stride_w);

    work.instructions += loads * (2 + std::max(1, in_vector * bytes / 4) / 2.0);
    work.l1_cycles += waves * loads * lines(k.tile_w * s.stride_w, bytes);
    work.l2_bytes += own * threads() * k.tile_c * bytes * sector_waste(bytes);
    work.registers += static_cast<int>(held / std::min(in_vector, 4 / bytes));
    work.trips += pieces - 1;
  }

  void add_weights(Work& work) const {
    const auto mine = static_cast<double>(taps() * k.tile_c);
    const double waves = std::ceil(1.0 * threads() / task.target.wave_size);
    work.l2_bytes += mine * k.block_c * task.in_bytes;
    if (k.staged_weights != 0) {
      const double moved = std::ceil(mine / k.block_spots);
      work.instructions += 10 + 7 * moved + std::ceil(mine / std::min(k.tile_c, 4));
      work.l1_cycles += waves * (3 * moved + mine / 2);
      work.registers += static_cast<int>(std::min(mine, 32.0) +
                                         moved / std::min(weight_vector(), 4 / task.in_bytes));

      return;
    }
    const double loads = mine / weight_vector();
    const double distinct = s.channels_last ? std::min(k.block_c, task.target.wave_size)
                                            : ceil_div(task.target.wave_size, k.block_spots);
    work.instructions += loads + (task.in_bytes == 2 ? mine : 0);
    work.l1_cycles +=
        waves * loads * std::ceil(distinct * std::min(1.0, mine * task.in_bytes / 128));
    work.registers +=
        static_cast<int>(piece_taps() * k.tile_c / std::min(weight_vector(), 4 / task.in_bytes));
  }

  [[nodiscard]] Work work() const {
    const int outputs = k.tile_c * k.tile_h * k.tile_w;
    const int tensors = 1 + task.operands - task.biases;
    const double waves = std::ceil(1.0 * threads() / task.target.wave_size);
    Work work{.blocks = channel_blocks() * spot_blocks(),
              .threads = threads(),
              .registers = 24 + outputs * tensors,
              .shared_bytes = shared_bytes()};
    work.instructions = 50 + outputs * static_cast<double>(taps());
    work.finish_instructions = outputs * task.epilogue_instructions;
    work.l1_cycles = waves * tensors * outputs / out_vector * lines(k.tile_w, task.out_bytes);
    work.l2_bytes =
        1.0 * tensors * outputs * threads() * task.out_bytes * sector_waste(task.out_bytes);
    add_input(work);
    add_weights(work);
    work.rounds = static_cast<double>(pieces());
    work.release = k.release;
    work.own = {k.halo > 0 ? 1.0 : 0.0, 1.0 * k.staged_weights,
                static_cast<double>(outputs * piece_taps()) / 500};
    return work;
  }

  const Task& task;
  const ConvShape& s;
  const K& k;
  Axis down, across;
  int in_vector = 1, halo_vector = 1, out_vector = 1;
  int64_t lead = 0;
};

// Sizes that cover `extent` with little left over.
std::vector<int> fitting(int64_t extent, std::initializer_list<int> sizes, double waste) {
  std::vector<int> kept;
  for (const int size : sizes) {
    const auto covered = static_cast<double>(round_up(extent, size));
    if (covered <= static_cast<double>(extent) * (1 + waste)) kept.push_back(size);
  }
  return kept;
}

std::vector<int> block_spots_for(const Kernel& kernel) {
  std::vector<int> counts;
  const K& k = kernel.k;
  for (const int threads : {32, 64, 128, 256, 512}) {
    const int64_t most = threads / k.block_c / std::max(1, k.halo);
    if (most == 0) continue;
    // As even a share as that many blocks allow.
    const int64_t all = k.halo > 0 ? kernel.down.spots : kernel.spots();
    counts.push_back(static_cast<int>(ceil_div(all, ceil_div(all, most))) * std::max(1, k.halo));
  }
  return counts;
}

std::vector<Choice> candidates(const Task& task) {
  if (!is_depthwise(task.problem)) return {};
  const ConvShape s(task.problem.conv());
  const auto make = [&](const K& knobs) { return Kernel(task, s, knobs); };
  const int widest =
      s.channels_last ? widest_vector(8, {task.in_vector, task.out_vector, s.filters}) : 1;
  Space<K> space;
  space.vary(&K::tile_c, {1, 2, 4, 8})
      .keep([&](const K& k) { return k.tile_c <= widest && 4 * k.tile_c >= widest; })
      .vary(&K::tile_h,
            [&](const K&) {
              return fitting(s.out_h, {1, 2, 4, 7, 8}, 0.2);
            })
      .vary(&K::tile_w,
            [&](const K&) {
              return fitting(s.out_w, {1, 2, 4, 7, 8}, 0.2);
            })
      .vary(&K::piece_h, {1, static_cast<int>(s.filter_h)})
      .keep([&](const K& k) {
        const int outputs = k.tile_c * k.tile_h * k.tile_w;
        return outputs <= 64 && outputs * make(k).piece_taps() <= 1600;
      })
      .vary(&K::block_c,
            [&](const K& k) {
              const int64_t all = s.filters / k.tile_c;
              if (!s.channels_last) return fitting(all, {1, 2, 4, 8, 16, 32}, 0.15);
              std::vector<int> sizes = fitting(all, {1, 2, 4, 6, 8, 12, 16, 18, 24, 32, 64}, 0.07);
              if (all <= 64) sizes.push_back(static_cast<int>(all));
              return sizes;
            })
      .vary(&K::halo,
            [&](const K& k) {
              std::vector<int> widths{0};
              if (s.filters != s.channels || s.filter_h * s.filter_w == 1) return widths;
              const int64_t all = make(k).across.spots;
              for (const int most : {4, 8, 16, 32}) {
                widths.push_back(static_cast<int>(ceil_div(all, ceil_div(all, most))));
              }
              return widths;
            })
      .vary(&K::block_spots, [&](const K& k) { return block_spots_for(make(k)); })
      .vary(&K::staged_weights, {0, 1})
      .keep([&](const K& k) {
        return k.staged_weights == 0 || make(k).taps() * k.tile_c <= 64 * k.block_spots;
      });
  return space.ranked(
      task, kKnobs,
      {{&K::tile_c, &K::tile_h, &K::tile_w}, {&K::block_c, &K::block_spots, &K::staged_weights}},
      fitted::depthwise, [&](const K& k) { return make(k).work(); });
}

Work work(const Task& task, const Config& config) {
  return Kernel(task, ConvShape(task.problem.conv()), read_knobs<K>(kKnobs, config)).work();
}

v1::Plan plan(const Task& task, const Config& config) {
  const K k = read_knobs<K>(kKnobs, config);
  const ConvShape s(task.problem.conv());
  const Kernel kernel(task, s, k);
  PlanWriter writer(task);
  writer.include("kernels/depthwise/kernel.h");
  set_geometry(writer.constants(), s)
      .set("batch", s.batch)
      .set("channels", s.channels)
      .set("filters", s.filters)
      .set("tile_c", k.tile_c)
      .set("tile_h", k.tile_h)
      .set("tile_w", k.tile_w)
      .set("block_c", k.block_c)
      .set("block_spots", k.block_spots)
      .set("block_w", k.halo)
      .set("channel_blocks", kernel.channel_blocks())
      .set("spot_blocks", kernel.spot_blocks())
      .set("spare_spots", k.halo == 0 && kernel.spots() % k.block_spots != 0)
      .set("ragged_h",
           s.out_h % k.tile_h != 0 || (k.halo > 0 && kernel.down.spots % kernel.block_h() != 0))
      .set("ragged_w", s.out_w % (k.tile_w * std::max(1, k.halo)) != 0)
      .set("guard_h", s.pad_top > 0 || kernel.rows(kernel.down.spots) > s.in_h)
      .set("guard_w", s.pad_left > 0 || kernel.columns(kernel.across.spots) > s.in_w)
      .set("piece_h", kernel.down.piece)
      .set("piece_w", kernel.across.piece)
      .set("shared_h", kernel.down.shared)
      .set("shared_w", kernel.across.shared)
      .set("lead", kernel.lead)
      .set("in_vector", kernel.in_vector)
      .set("out_vector", kernel.out_vector)
      .set("halo", k.halo > 0)
      .set("halo_h", kernel.halo_h())
      .set("halo_w", kernel.halo_w())
      .set("halo_vector", kernel.halo_vector)
      .set("halo_offset", kernel.weight_bytes())
      .set("staged_weights", k.staged_weights != 0)
      .set("weight_vector", kernel.weight_vector())
      .set("weight_pitch", kernel.weight_pitch())
      .set("release", k.release);
  writer.launch({.name = "hone_depthwise",
                 .function = k.staged_weights != 0 ? "depthwise<Cfg, StagedWeights<Cfg>>"
                                                   : "depthwise<Cfg, OwnWeights<Cfg>>",
                 .inputs = {pointer_to("input"), pointer_to("weight")},
                 .blocks = kernel.channel_blocks() * kernel.spot_blocks(),
                 .threads = kernel.threads(),
                 .shared_bytes = kernel.shared_bytes()});
  return writer.finish();
}

}  // namespace
}  // namespace depthwise

extern const Family kDepthwise{"depthwise", 1, depthwise::candidates, depthwise::work,
                               depthwise::plan};

}  // namespace hone::kernels
