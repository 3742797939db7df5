// The search space and plan of kernel.h.
#include "kernels/arithmetic.h"
#include "kernels/family.h"
#include "kernels/product/waves.h"

namespace hone::kernels {
namespace direct {
namespace {

using K = ProductKnobs;

struct Kernel : Waves {
  Kernel(const Task& task, const Product& product, const K& knobs)
      : Waves(task, product, knobs, true) {}

  static int interleave(const WaveSide& side) {
    return side.operand.along_k ? 1 : widest_vector(side.operand.vector, {side.slots});
  }

  // Elements in one load.
  [[nodiscard]] int run(const WaveSide& side) const {
    return side.operand.along_k ? std::min(side.operand.vector, shape.k_vector) : interleave(side);
  }

  [[nodiscard]] int64_t steps_a_wave() const {
    return ceil_div(tiling.product.k, int64_t{k_step()} * knobs.slices * tiling.parts());
  }

  [[nodiscard]] int step_registers() const {
    const auto of = [&](const WaveSide& side) {
      return side.slots * shape.k_vector / std::min(run(side), 4 / tiling.task.in_bytes);
    };
    return of(left) + of(right);
  }

  void add_feed(Work& work, const WaveSide& side) const {
    const Operand& operand = side.operand;
    const int bytes = tiling.task.in_bytes;
    const auto steps = static_cast<double>(rounds() * knobs.depth);
    const double loads = steps * side.slots * shape.k_vector / run(side);
    const auto rows = std::min<int64_t>(side.lanes, operand.rows);
    const int64_t row_bytes =
        std::min<int64_t>(128, operand.window ? 128 : operand.row_stride * bytes);
    const int64_t lines = operand.along_k
                              ? ceil_div(rows * row_bytes, 128) * ceil_div(k_step() * bytes, 128)
                              : shape.k_lanes * ceil_div(rows * run(side) * bytes, 128);
    const double delivery = tiling.task.target.wave_size * run(side) * bytes / 128.0;
    work.l1_cycles += loads * std::max(static_cast<double>(lines), delivery) * threads() /
                      tiling.task.target.wave_size;
    work.instructions +=
        loads * (operand.window ? 7 : 2.5) + side.slots * (operand.window ? 16 : 4);
    work.registers += side.slots / interleave(side) * (operand.window ? 4 : 2);
  }

  [[nodiscard]] Work work() const {
    Work all = work_without_feed();
    add_feed(all, left);
    add_feed(all, right);
    all.registers += knobs.depth * step_registers();
    all.trips += static_cast<double>(rounds() - 1);
    const double repeats = (left.tile * knobs.right_waves + right.tile * knobs.left_waves) /
                           (1.0 * left.tile + right.tile);
    all.own = {rounds() > 1 ? 1.0 : 0.0, all.l2_bytes * (repeats - 1) / 65536,
               knobs.k_lanes == 0 ? static_cast<double>(rounds() * knobs.depth) / 10 : 0};
    return all;
  }
};

// With a row or two, a matrix instruction would mostly multiply padding.
std::vector<int> k_lanes_for(const Task& task, const Product& product) {
  std::vector<int> values;
  if (matrix_tile(task)) values.push_back(0);
  if (values.empty() || std::min(product.activations.rows, product.weights.rows) <= 4) {
    for (const int lanes : {1, 4, 8, task.target.wave_size}) values.push_back(lanes);
  } else if (task.in_bytes == 4) {
    values.push_back(1);
  }
  return values;
}

std::vector<Choice> candidates(const Task& task) {
  const auto product = Product::of(task);
  if (!product) return {};
  const auto make = [&](const K& knobs) { return Kernel(task, *product, knobs); };
  const int wave = task.target.wave_size;
  Space<K> space;
  space.vary(&K::k_lanes, [&](const K&) { return k_lanes_for(task, *product); })
      .vary(&K::left_lanes,
            [](const K& k) {
              return k.k_lanes == 0 ? std::vector{0} : std::vector{1, 2, 4, 8, 16};
            })
      .keep([&](const K& k) {
        return k.left_lanes * k.k_lanes <= wave &&
               (k.k_lanes <= 1 || make(k).k_step() < 2 * product->k);
      })
      .vary(&K::left_tiles, {1, 2, 4, 8})
      .vary(&K::right_tiles, {1, 2, 3, 4, 7, 8})
      .vary(&K::swap, [&](const K& k) { return make(k).swaps(); })
      .vary(&K::left_waves, {1, 2, 4})
      .vary(&K::right_waves, {1, 2, 4})
      .prefer([&](const K& k) {
        return make(k).tiles_fit() && make(k).sum_registers() <= 64 * make(k).shape.sum_words;
      })
      .vary(&K::slices, {1, 2, 3, 4, 6, 8, 12, 16})
      .keep([&](const K& k) {
        const Kernel kernel = make(k);
        const int beside = k.left_waves * k.right_waves;
        return beside <= (k.slices > 1 ? 2 : 4) && kernel.threads() <= 512 && kernel.k_fits();
      });
  vary_splits(space, make);
  space
      .vary(&K::depth,
            [&](const K& k) {
              const Kernel kernel = make(k);
              const int64_t all = std::max<int64_t>(1, kernel.steps_a_wave());
              std::vector<int> depths;
              for (const int registers : {64, 144}) {
                const int64_t most = std::clamp(registers / kernel.step_registers(), 1, 16);
                depths.push_back(static_cast<int>(even_share(all, most)));
              }
              return depths;
            })
      .keep([&](const K& k) { return make(k).k_fits(); });
  return space.ranked(task, kWaveKnobs,
                      {{&K::k_lanes, &K::left_tiles, &K::right_tiles},
                       {&K::k_lanes, &K::slices, &K::cluster, &K::splits}},
                      fitted::gemm_direct, [&](const K& k) { return make(k).work(); });
}

Work work(const Task& task, const Config& config) {
  return Kernel(task, Product::of(task).value(), read_knobs<K>(kWaveKnobs, config)).work();
}

v1::Plan plan(const Task& task, const Config& config) {
  const K knobs = read_knobs<K>(kWaveKnobs, config);
  const Product product = Product::of(task).value();
  const Kernel kernel(task, product, knobs);
  const auto side = [&](const WaveSide& which) {
    const int interleave = Kernel::interleave(which);
    return kernel.side_constants(which, interleave, interleave == 1).set("clamped", true);
  };
  PlanWriter writer(task);
  writer.constants()
      .nest("Left", side(kernel.left))
      .nest("Right", side(kernel.right))
      .set("depth", knobs.depth);
  return kernel.finish(writer, "gemm_direct", 0);
}

}  // namespace
}  // namespace direct

extern const Family kGemmDirect{"gemm_direct", 1, direct::candidates, direct::work, direct::plan};

}  // namespace hone::kernels
