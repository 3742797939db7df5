// The search space and plan of kernel.h.
#include <array>

#include "kernels/depthwise/layout.h"
#include "kernels/family.h"
#include "kernels/space.h"

namespace hone::kernels {
namespace depthwise {
namespace {

constexpr auto kKnobs = std::to_array<Knob<K>>({{"tile_c", &K::tile_c},
                                                {"tile_h", &K::tile_h},
                                                {"tile_w", &K::tile_w},
                                                {"block_c", &K::block_c},
                                                {"block_spots", &K::block_spots},
                                                {"halo", &K::halo},
                                                {"staged_weights", &K::staged_weights},
                                                {"piece_h", &K::piece_h},
                                                {"release", &K::release}});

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
    const int64_t all = k.halo > 0 ? kernel.down.spots : kernel.spots();
    counts.push_back(static_cast<int>(even_share(all, most)) * std::max(1, k.halo));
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
                widths.push_back(static_cast<int>(even_share(all, most)));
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
      fitted::depthwise, [&](const K& k) { return work_of(make(k)); });
}

Work work(const Task& task, const Config& config) {
  return work_of(Kernel(task, ConvShape(task.problem.conv()), read_knobs<K>(kKnobs, config)));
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
