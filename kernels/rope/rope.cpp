// The search space and plan of kernel.h.
#include <array>

#include "kernels/arithmetic.h"
#include "kernels/cost.h"
#include "kernels/family.h"
#include "kernels/source.h"
#include "kernels/space.h"

namespace hone::kernels {
namespace rope {
namespace {

struct K {
  int vector = 1, tile_heads = 1, threads = 0, release = kAfterWait;
};

constexpr auto kKnobs = std::to_array<Knob<K>>({{"vector", &K::vector},
                                                {"tile_heads", &K::tile_heads},
                                                {"threads", &K::threads},
                                                {"release", &K::release}});

int64_t blocks(const v1::Rope& rope, const K& k) {
  return ceil_div(int64_t{rope.batch()} * rope.seq() * (rope.heads() / k.tile_heads) *
                      ceil_div(rope.head_dim(), 2 * k.vector),
                  k.threads);
}

Work work_of(const Task& task, const K& k) {
  const int accesses = 2 + 4 * k.tile_heads;
  return {.blocks = blocks(task.problem.rope(), k),
          .threads = k.threads,
          .registers = 32 + k.tile_heads * k.vector,
          .instructions = 50.0 + 8 * k.tile_heads * k.vector,
          .trips = 2,
          .l2_bytes = 1.0 * accesses * k.threads * k.vector * task.in_bytes};
}

std::vector<Choice> candidates(const Task& task) {
  if (!task.problem.has_rope()) return {};
  const v1::Rope& rope = task.problem.rope();
  const int widest = widest_vector(task.in_vector, {task.out_vector, rope.rotary_dim() / 2,
                                                    rope.head_dim() / 2, rope.head_dim() % 2});
  return Space<K>()
      .vary(&K::vector, {widest, std::max(1, widest / 2), std::max(1, widest / 4)})
      .vary(&K::tile_heads, {1, 2, 4})
      .keep([&](const K& k) { return rope.heads() % k.tile_heads == 0; })
      .vary(&K::threads, {64, 128, 256, 512})
      .ranked(task, kKnobs, {{&K::vector, &K::tile_heads}}, kPriorWeights,
              [&](const K& k) { return work_of(task, k); });
}

Work work(const Task& task, const Config& config) {
  return work_of(task, read_knobs<K>(kKnobs, config));
}

v1::Plan plan(const Task& task, const Config& config) {
  const K k = read_knobs<K>(kKnobs, config);
  const v1::Rope& rope = task.problem.rope();
  const bool heads_inner = rope.layout() == v1::Rope::BSHD;
  const bool gathered = rope.positions() == v1::Rope::GATHERED;
  const int64_t dim = rope.head_dim();
  PlanWriter writer(task);
  writer.include("kernels/rope/kernel.h");
  writer.constants()
      .set("batch", rope.batch())
      .set("heads", rope.heads())
      .set("seq", rope.seq())
      .set("head_dim", dim)
      .set("rotary_dim", rope.rotary_dim())
      .set("interleaved", rope.interleaved())
      .set("positions", static_cast<int>(rope.positions()))
      .set("table_rows", gathered ? int64_t{rope.batch()} * rope.seq() : rope.max_positions())
      .set("heads_inner", heads_inner)
      .set("batch_stride", dim * rope.heads() * rope.seq())
      .set("token_stride", heads_inner ? dim * rope.heads() : dim)
      .set("head_stride", heads_inner ? dim : dim * rope.seq())
      .set("vector", k.vector)
      .set("tile_heads", k.tile_heads)
      .set("release", k.release);
  writer.launch({.name = "hone_rope",
                 .function = "rope<Cfg>",
                 .inputs = {pointer_to("input"), pointer_to("cos"), pointer_to("sin"),
                            pointer_to(gathered ? "" : "positions")},
                 .blocks = blocks(rope, k),
                 .threads = k.threads});
  return writer.finish();
}

}  // namespace
}  // namespace rope

extern const Family kRope{"rope", 1, rope::candidates, rope::work, rope::plan};

}  // namespace hone::kernels
