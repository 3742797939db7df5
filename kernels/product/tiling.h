// How a product is cut into blocks and how their sums meet: the planner's side of
// kernels/device/reduction.h, shared by the three main loops.
#pragma once

#include "kernels/cost.h"
#include "kernels/product/product.h"
#include "kernels/space.h"

namespace hone::kernels {

// Each family names the ones that it uses.
struct ProductKnobs {
  // The weights are the left side.
  int swap = 0;
  // 0 for the matrix instruction. Otherwise plain multiply-adds, with lanes spread like this.
  int k_lanes = 0, left_lanes = 0;
  // Tiles a wave, and waves a block.
  int left_tiles = 1, right_tiles = 1, left_waves = 1, right_waves = 1;
  // Ways in which k is split: over waves, a cluster and the grid; and how the last are joined.
  int slices = 1, cluster = 1, splits = 1, join = 0;
  // Steps of k that a wave takes a round.
  int depth = 1;
  int stages = 0;
  int release = kAfterWait;

  // gemm_wgmma: groups of four waves, and the right side's tile.
  int groups = 1, width = 0;
  // Which side two blocks share: 1 the right, 2 the left.
  int pair = 0;
  int resident = 1;
  // Output boxes that a wave may have in flight. With any, blocks are persistent.
  int buffers = 0;
};

struct BlockShape {
  int left_tile, right_tile;
  // Threads that hold sums.
  int workers;
};

class Tiling {
 public:
  Tiling(const Task& task, const Product& product, const ProductKnobs& knobs, BlockShape block);

  const Task& task;
  const Product& product;
  const ProductKnobs& knobs;
  const Operand& left;
  const Operand& right;
  BlockShape block;
  // Along each side. A pair of blocks counts once.
  int64_t left_tiles, right_tiles;

  [[nodiscard]] int64_t tiles() const {
    return product.batches * left_tiles * right_tiles * sharers();
  }
  [[nodiscard]] int parts() const { return knobs.cluster * knobs.splits; }
  [[nodiscard]] int sharers() const { return knobs.pair == 0 ? 1 : 2; }
  [[nodiscard]] int64_t blocks() const { return tiles() * parts(); }
  // The share of a tile's rows, over both sides, that are the problem's own.
  [[nodiscard]] double filled() const;
  [[nodiscard]] int64_t sums_bytes() const;
  [[nodiscard]] bool workspace_allowed() const;

  // Splits worth trying, given the knobs before them in this order. Each part gets two of the
  // `rounds` or more.
  [[nodiscard]] std::vector<int> clusters(int64_t rounds) const;
  [[nodiscard]] std::vector<int> splits(int64_t rounds) const;
  [[nodiscard]] std::vector<int> joins() const;

  // Adds how the blocks are launched to a main loop's work; and with that, what Reduction does.
  void add_launch(Work& work) const;
  void add_finish(Work& work) const;

  // What Cfg::Left or Cfg::Right has in every family.
  [[nodiscard]] Constants side_constants(const Operand& side) const;

  // Adds the constants and the workspace, launches `main`, and after it a join if there is one.
  v1::Plan finish(PlanWriter& writer, Entry main) const;

 private:
  [[nodiscard]] bool left_contiguous() const { return left.weights == product.channels_contiguous; }
  [[nodiscard]] int line() const { return left_contiguous() ? block.left_tile : block.right_tile; }
  [[nodiscard]] int area() const { return block.left_tile * block.right_tile; }
  [[nodiscard]] int sums_pitch() const;
  [[nodiscard]] int out_vector() const;
  [[nodiscard]] int join_vector() const;
  [[nodiscard]] int band() const;
  [[nodiscard]] int64_t counters() const;
  [[nodiscard]] int64_t scratch_bytes() const;
  [[nodiscard]] int64_t state_bytes() const;
};

// Adds cluster, splits and join. make(knobs) gives an object with `tiling` and `rounds_to_split()`.
template <class Make>
void vary_splits(Space<ProductKnobs>& space, Make make) {
  space
      .vary(&ProductKnobs::cluster,
            [&](const ProductKnobs& knobs) {
              const auto kernel = make(knobs);
              return kernel.tiling.clusters(kernel.rounds_to_split());
            })
      .vary(&ProductKnobs::splits,
            [&](const ProductKnobs& knobs) {
              const auto kernel = make(knobs);
              return kernel.tiling.splits(kernel.rounds_to_split());
            })
      .vary(&ProductKnobs::join,
            [&](const ProductKnobs& knobs) { return make(knobs).tiling.joins(); })
      .keep([&](const ProductKnobs& knobs) { return make(knobs).tiling.workspace_allowed(); });
}

}  // namespace hone::kernels
