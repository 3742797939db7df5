// The search space and plan of kernel.h.
#include <array>

#include "kernels/arithmetic.h"
#include "kernels/family.h"
#include "kernels/gemm_wgmma/tensor_maps.h"
#include "kernels/product/tiling.h"

namespace hone::kernels {
namespace wgmma {
namespace {

using K = ProductKnobs;

constexpr auto kKnobs = std::to_array<Knob<K>>({{"swap", &K::swap},
                                                {"groups", &K::groups},
                                                {"left_tiles", &K::left_tiles},
                                                {"width", &K::width},
                                                {"pair", &K::pair},
                                                {"buffers", &K::buffers},
                                                {"cluster", &K::cluster},
                                                {"splits", &K::splits},
                                                {"join", &K::join},
                                                {"resident", &K::resident},
                                                {"release", &K::release}});

constexpr int kGroupThreads = 128;
constexpr int kMaxStages = 24;
constexpr int kBarrierBytes = 16 * kMaxStages;
// What a thread needs beside its sums and the epilogue's operands.
constexpr int kOwnRegisters = 30;

struct Kernel {
  Kernel(const Task& task, const Product& product, const K& knobs)
      : task(task),
        knobs(knobs),
        tiling(task, product, knobs,
               {64 * knobs.groups * knobs.left_tiles, knobs.width, kGroupThreads * knobs.groups}) {}

  [[nodiscard]] bool persistent() const { return knobs.buffers > 0; }
  [[nodiscard]] int threads() const { return tiling.block.workers + 64; }
  [[nodiscard]] int sum_registers() const { return knobs.left_tiles * knobs.width / 2; }
  [[nodiscard]] int boxes() const { return knobs.left_tiles * knobs.width / kLineElements; }
  [[nodiscard]] int box_registers() const { return 16 * task.operands - 8 * task.biases; }
  [[nodiscard]] int registers() const {
    return register_limit(task.target, threads(), knobs.resident);
  }

  [[nodiscard]] int held_boxes() const {
    const int spare = registers() - sum_registers() - kOwnRegisters - 8;
    return std::clamp(spare / std::max(1, box_registers()), 1, std::max(1, boxes()));
  }

  // The length of k within which rounds run: all of it, or one tap's channels.
  [[nodiscard]] int64_t k_run() const {
    const Product& product = tiling.product;
    return product.activations.window ? product.conv.value().channels : product.k;
  }
  [[nodiscard]] int64_t all_rounds() const {
    return tiling.product.k / k_run() * ceil_div(k_run(), kLineElements);
  }
  [[nodiscard]] int64_t steps() const { return std::min<int64_t>(4, ceil_div(k_run(), 16)); }
  [[nodiscard]] int64_t rounds_to_split() const { return persistent() ? 1 : all_rounds(); }

  [[nodiscard]] int64_t blocks() const {
    const int64_t room = task.target.compute_units * knobs.resident / tiling.sharers();
    return persistent() ? std::min(tiling.tiles(), room * tiling.sharers()) : tiling.blocks();
  }
  [[nodiscard]] int64_t tiles_a_block() const { return ceil_div(tiling.blocks(), blocks()); }
  [[nodiscard]] int64_t rounds_a_block() const {
    return tiles_a_block() * ceil_div(all_rounds(), tiling.parts());
  }

  [[nodiscard]] int stage_bytes() const {
    return (tiling.block.left_tile + knobs.width) * kLineBytes;
  }
  [[nodiscard]] int buffer_bytes() const {
    return 4 * knobs.groups * knobs.buffers * 16 * kLineBytes;
  }
  [[nodiscard]] int shared_budget() const {
    const Target& target = task.target;
    return target.shared_bytes_a_unit / knobs.resident -
           (target.shared_bytes_a_unit - target.shared_bytes_a_block) - kBarrierBytes;
  }
  [[nodiscard]] int64_t stages() const {
    return std::min<int64_t>(
        {(shared_budget() - buffer_bytes()) / stage_bytes(), rounds_a_block(), kMaxStages});
  }
  [[nodiscard]] bool refills() const { return stages() < rounds_a_block(); }
  [[nodiscard]] int64_t barrier_offset() const {
    const int64_t ring = stages() * stage_bytes() + buffer_bytes();
    return persistent() ? ring : std::max(ring, round_up(tiling.sums_bytes(), 16));
  }

  [[nodiscard]] bool tiles_fit() const {
    const auto fits = [&](const Operand& side, int tile, int smallest, bool halved) {
      const int box = side.along_k ? 8 : kLineElements;
      smallest = std::max(smallest, box);
      return tile % (halved ? 2 * box : box) == 0 && tile <= 256 &&
             2 * round_up(side.rows, tile) <= 3 * round_up(side.rows, smallest);
    };
    return fits(tiling.left, tiling.block.left_tile, 64, knobs.pair == 2) &&
           fits(tiling.right, knobs.width, persistent() ? kLineElements : 8, knobs.pair == 1) &&
           (knobs.pair != 1 || tiling.left.rows > tiling.block.left_tile) &&
           (knobs.pair != 2 || tiling.right.rows > knobs.width);
  }

  [[nodiscard]] bool resources_fit() const {
    const int needed = sum_registers() + kOwnRegisters + (persistent() ? box_registers() : 8);
    return stages() >= std::min<int64_t>(3, rounds_a_block()) &&
           barrier_offset() <= shared_budget() && needed <= registers() &&
           blocks() <= task.target.max_blocks && tiling.tiles() < INT32_MAX;
  }

  [[nodiscard]] Work work() const {
    const int left = tiling.block.left_tile;
    const auto rounds = static_cast<double>(rounds_a_block());
    const auto tiles = static_cast<double>(tiles_a_block());
    const auto rows = [&](const Operand& side, int tile, bool halved) {
      return static_cast<double>(std::min<int64_t>(side.rows, tile)) * (halved ? 0.5 : 1);
    };
    Work work{
        .blocks = blocks(), .threads = threads(), .registers = kOwnRegisters + sum_registers()};
    work.instructions = 60 + rounds * (refills() ? 40 : 15);
    work.rounds = rounds;
    work.trips = rounds / static_cast<double>(stages());
    work.l2_bytes = rounds * static_cast<double>(steps()) * 32 *
                    (rows(tiling.left, left, knobs.pair == 2) +
                     rows(tiling.right, knobs.width, knobs.pair == 1));
    // Both operands come from shared memory, which bounds a narrow instruction.
    work.matrix_cycles = rounds * static_cast<double>(steps()) * left / 64 *
                         std::max(knobs.width / 2.0, 16 + knobs.width / 4.0);
    // Every tile lands in shared memory and is read from it, shared with another block or not.
    work.l1_cycles = rounds * (left + knobs.width +
                               static_cast<double>(steps()) * left / 64 * (16 + knobs.width / 4.0));
    if (persistent()) {
      const int tensors = 1 + task.operands - task.biases;
      work.finish_instructions =
          tiles * (40 + sum_registers() * (2.0 + task.epilogue_instructions));
      work.l2_bytes += tiles * left * knobs.width * tiling.filled() * 2 * tensors;
      work.l1_cycles += tiles * left * knobs.width / 32 * (4 * tensors - 3);
      tiling.add_launch(work);
    } else {
      tiling.add_finish(work);
    }
    work.registers =
        std::min(work.registers + (persistent() ? held_boxes() * box_registers() : 0), registers());
    work.shared_bytes = barrier_offset() + kBarrierBytes;
    if (const auto& copy = tiling.product.repacked) {
      work.repacked_bytes = static_cast<double>(copy->bytes());
    }
    work.own = {persistent() ? 1.0 : 0.0, knobs.pair != 0 ? 1.0 : 0.0,
                knobs.groups == 1 ? work.matrix_cycles / 1000 : 0};
    return work;
  }

  const Task& task;
  const K& knobs;
  Tiling tiling;
};

std::vector<Choice> candidates(const Task& task) {
  const auto product = mappable_product(task);
  if (!task.target.wgmma || !product) return {};
  const auto make = [&](const K& knobs) { return Kernel(task, *product, knobs); };
  Space<K> space;
  space.vary(&K::swap, {0, 1})
      .vary(&K::groups, {1, 2, 3})
      .vary(&K::left_tiles, {1, 2})
      .vary(&K::width, {8, 16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256})
      .vary(&K::pair, {0, 1, 2})
      .vary(&K::buffers,
            [&](const K& k) {
              if (k.swap != 0 || k.width % kLineElements != 0 || !output_mappable(task, *product)) {
                return std::vector{0};
              }
              const int boxes = make(k).boxes();
              return std::vector{0, 2 - boxes % 2, boxes};
            })
      .keep([&](const K& k) { return make(k).tiles_fit() && make(k).sum_registers() <= 128; });
  vary_splits(space, make);
  space.vary(&K::resident, {1, 2, 3, 4}).keep([&](const K& k) {
    // A block that holds all its rounds in half of shared memory gains nothing from the whole.
    K halved = k;
    halved.resident = 2;
    if (k.resident == 1 && k.buffers == 0 && make(halved).resources_fit() &&
        make(halved).stages() == make(k).stages()) {
      return false;
    }
    return make(k).resources_fit() &&
           (k.resident <= 2 || make(k).blocks() > 2 * task.target.compute_units);
  });
  return space.ranked(
      task, kKnobs,
      {{&K::groups, &K::left_tiles, &K::width}, {&K::cluster, &K::splits, &K::pair, &K::buffers}},
      fitted::gemm_wgmma, [&](const K& k) { return make(k).work(); });
}

Work work(const Task& task, const Config& config) {
  return Kernel(task, mappable_product(task).value(), read_knobs<K>(kKnobs, config)).work();
}

v1::Plan plan(const Task& task, const Config& config) {
  const K knobs = read_knobs<K>(kKnobs, config);
  const Product product = mappable_product(task).value();
  const Kernel kernel(task, product, knobs);
  const Tiling& tiling = kernel.tiling;
  const bool left_halved = knobs.pair == 2;
  const bool right_halved = knobs.pair == 1;
  PlanWriter writer(task);
  writer.include(task.target.hopper_header);
  writer.include("kernels/gemm_wgmma/kernel.h");
  writer.constants()
      .nest("Left", tiling.side_constants(tiling.left))
      .nest("Right", tiling.side_constants(tiling.right))
      .set("paired", knobs.pair != 0)
      .set("early_weights", task.problem.constant_weights() && !product.repacked)
      .set("by_tap", product.activations.window)
      .set("all_rounds", kernel.all_rounds())
      .set("steps", kernel.steps())
      .set("stages", kernel.stages())
      .set("unrolled_rounds", kernel.refills() || kernel.persistent() ? 1 : kernel.stages())
      .set("refills", kernel.refills())
      .set("barrier_offset", kernel.barrier_offset())
      .set("buffers", knobs.buffers)
      .set("held_boxes", kernel.held_boxes());
  Entry entry{
      .name = "hone_gemm_wgmma",
      .function = kernel.persistent() ? "gemm_wgmma_persistent<Cfg>" : "gemm_wgmma<Cfg>",
      .inputs = {operand_map(product, tiling.left, tiling.block.left_tile / (left_halved ? 2 : 1)),
                 operand_map(product, tiling.right, knobs.width / (right_halved ? 2 : 1))},
      .blocks = kernel.blocks(),
      .threads = kernel.threads(),
      .shared_bytes = kernel.barrier_offset() + kBarrierBytes,
      .resident = knobs.resident};
  if (kernel.persistent()) entry.inputs.push_back(output_map(product));
  return tiling.finish(writer, entry);
}

}  // namespace
}  // namespace wgmma

extern const Family kGemmWgmma{"gemm_wgmma", 1, wgmma::candidates, wgmma::work, wgmma::plan};

}  // namespace hone::kernels
