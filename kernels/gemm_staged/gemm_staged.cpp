// The search space and plan of kernel.h.
#include <array>

#include "kernels/arithmetic.h"
#include "kernels/family.h"
#include "kernels/product/waves.h"

namespace hone::kernels {
namespace staged {
namespace {

using K = ProductKnobs;

constexpr auto kKnobs = [] {
  std::array<Knob<K>, kWaveKnobs.size() + 1> all{{{"stages", &K::stages}}};
  std::copy(kWaveKnobs.begin(), kWaveKnobs.end(), all.begin() + 1);
  return all;
}();

// One side's layout in shared memory, in elements.
struct Stage {
  Stage(const Waves& waves, const WaveSide& side) {
    const Operand& operand = side.operand;
    const int bytes = waves.tiling.task.in_bytes;
    const int chunk = 16 / bytes;
    const int k_tile = waves.k_round();
    // What must be gathered element by element may as well be transposed on the way.
    along_k = operand.along_k || operand.vector * bytes < 8;
    run = along_k == operand.along_k ? operand.vector : 1;
    copy_along_k = operand.along_k && !(operand.window && run * bytes < 4);
    if (along_k) {
      const int step = waves.shape.bank_step * chunk;
      pitch = static_cast<int>(ceil_div(k_tile, step) | 1) * step;
      size = side.tile * pitch;
    } else {
      interleave = widest_vector(chunk, {side.slots});
      pitch = side.tile;
      skew =
          waves.shape.k_lanes == 1 ? 0 : static_cast<int>(round_up(side.lanes * interleave, chunk));
      size = k_tile * pitch + k_tile / waves.shape.k_vector * skew;
    }
  }

  bool along_k, copy_along_k;
  int run, interleave = 1;
  int pitch, skew = 0, size;
};

struct Kernel : Waves {
  Kernel(const Task& task, const Product& product, const K& knobs)
      : Waves(task, product, knobs, false), left_stage(*this, left), right_stage(*this, right) {}

  [[nodiscard]] int64_t ring_bytes() const {
    return std::min<int64_t>(knobs.stages, rounds()) * (left_stage.size + right_stage.size) *
           tiling.task.in_bytes;
  }

  [[nodiscard]] bool async(const Stage& stage) const {
    return tiling.task.target.async_copy && stage.run * tiling.task.in_bytes >= 4;
  }

  // A thread that gathers one row of a window element by element knows every tap when compiling,
  // once the loop is unrolled.
  [[nodiscard]] bool unrolled() const {
    const bool swapped = knobs.swap != 0;
    const WaveSide& side = swapped ? right : left;
    const Stage& stage = swapped ? right_stage : left_stage;
    return side.operand.window && stage.along_k && !stage.copy_along_k && side.tile == threads() &&
           tiling.parts() == 1 && tiling.product.k <= 256;
  }

  void add_feed(Work& work, const WaveSide& side, const Stage& stage) const {
    const int bytes = tiling.task.in_bytes;
    const auto all_rounds = static_cast<double>(rounds());
    const double waves = 1.0 * threads() / tiling.task.target.wave_size;
    const double copies = std::ceil(1.0 * side.tile * k_round() / stage.run / threads());
    const int read = stage.along_k ? shape.k_vector : stage.interleave;
    const double reads = 1.0 * knobs.depth * side.slots * shape.k_vector / read;
    const double distinct_bytes = 1.0 * side.lanes * shape.k_lanes * read * bytes;
    const bool repacked = !stage.along_k && bytes == 2;
    work.instructions += all_rounds * (copies * (side.operand.window && !unrolled() ? 14 : 4) +
                                       reads + 4 + (repacked ? reads * read / 2 : 0));
    work.l1_cycles += all_rounds * waves *
                      (copies * (2 + stage.run * bytes / 3.0) +
                       reads * std::max(read * bytes / 8.0, distinct_bytes / 128));
    const double units = stage.along_k ? std::ceil(copies * stage.run * bytes / 16) : copies;
    work.registers += static_cast<int>(
        side.slots * shape.k_vector * bytes / 4.0 + units * (side.operand.window ? 4 : 2) +
        (async(stage) ? 0 : copies * std::max(1, stage.run * bytes / 4)));
  }

  [[nodiscard]] Work work() const {
    Work all = work_without_feed();
    add_feed(all, left, left_stage);
    add_feed(all, right, right_stage);
    all.shared_bytes = std::max(all.shared_bytes, ring_bytes());
    const int ahead = async(left_stage) && async(right_stage) ? knobs.stages - 1 : 1;
    all.trips += static_cast<double>(rounds() - 1) / ahead;
    all.own = {knobs.k_lanes > 0 ? all.matrix_cycles / 1000 : 0, ahead == 1 ? all.rounds / 10 : 0,
               knobs.stages / 4.0};
    return all;
  }

  Stage left_stage, right_stage;
};

std::vector<Choice> candidates(const Task& task) {
  const auto product = Product::of(task);
  if (!product) return {};
  const auto make = [&](const K& knobs) { return Kernel(task, *product, knobs); };
  const bool matrix = matrix_tile(task).has_value();
  Space<K> space;
  space.vary(&K::k_lanes, {matrix ? 0 : 1, matrix && task.in_bytes == 2 ? 0 : 1})
      .vary(&K::left_lanes,
            [](const K& k) {
              return k.k_lanes == 0 ? std::vector{0} : std::vector{4, 8};
            })
      .vary(&K::left_tiles, {1, 2, 4, 8})
      .vary(&K::right_tiles, {1, 2, 4, 7, 8})
      .vary(&K::swap, [&](const K& k) { return make(k).swaps(); })
      .vary(&K::left_waves, {1, 2, 4})
      .vary(&K::right_waves, {1, 2, 4})
      .keep([&](const K& k) {
        const Kernel kernel = make(k);
        return kernel.tiles_fit() && kernel.sum_registers() >= 4 && kernel.sum_registers() <= 128 &&
               kernel.left.tile >= 8 && kernel.right.tile >= 8 && kernel.right.tile % 8 == 0;
      })
      .vary(&K::slices, {1, 2, 4, 8})
      .vary(&K::depth,
            [](const K& k) {
              return k.k_lanes == 0 ? std::vector{1, 2, 4} : std::vector{2, 4, 8};
            })
      .keep([&](const K& k) {
        // Without asynchronous copies, a round so deep passes through too many registers.
        if (k.depth > 4 && !task.target.async_copy) return false;
        const Kernel kernel = make(k);
        return kernel.threads() >= 64 && kernel.threads() <= (task.in_bytes == 2 ? 256 : 512) &&
               kernel.k_fits();
      });
  vary_splits(space, make);
  space.keep([&](const K& k) { return make(k).k_fits(); }).vary(&K::stages, [&](const K& k) {
    const Kernel kernel = make(k);
    if (!kernel.async(kernel.left_stage) || !kernel.async(kernel.right_stage)) {
      return std::vector{2};
    }
    const auto capped = [&](int stages) {
      return static_cast<int>(std::min<int64_t>(stages, kernel.rounds() + 1));
    };
    return std::vector{capped(3), capped(4), capped(6)};
  });
  return space.ranked(task, kKnobs,
                      {{&K::k_lanes, &K::left_tiles, &K::right_tiles},
                       {&K::left_waves, &K::right_waves, &K::cluster, &K::splits}},
                      fitted::gemm_staged, [&](const K& k) { return make(k).work(); });
}

Work work(const Task& task, const Config& config) {
  return Kernel(task, Product::of(task).value(), read_knobs<K>(kKnobs, config)).work();
}

v1::Plan plan(const Task& task, const Config& config) {
  const K knobs = read_knobs<K>(kKnobs, config);
  const Product product = Product::of(task).value();
  const Kernel kernel(task, product, knobs);
  const auto side = [&](const WaveSide& which, const Stage& stage) {
    return kernel.side_constants(which, stage.interleave, stage.along_k)
        .set("clamped", false)
        .set("copy_along_k", stage.copy_along_k)
        .set("pitch", stage.pitch)
        .set("skew", stage.skew)
        .set("stage_size", stage.size);
  };
  PlanWriter writer(task);
  writer.constants()
      .nest("Left", side(kernel.left, kernel.left_stage))
      .nest("Right", side(kernel.right, kernel.right_stage))
      .set("k_tile", kernel.k_round())
      .set("stages", knobs.stages)
      .set("unrolled_rounds", kernel.unrolled() ? kernel.rounds() : 1);
  return kernel.finish(writer, "gemm_staged", kernel.ring_bytes());
}

}  // namespace
}  // namespace staged

extern const Family kGemmStaged{"gemm_staged", 1, staged::candidates, staged::work, staged::plan};

}  // namespace hone::kernels
