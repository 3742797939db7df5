#include "kernels/product/tiling.h"

#include "kernels/arithmetic.h"

namespace hone::kernels {
namespace {

// As device::Join.
enum Join { kLastBlock, kSecondKernel, kAtomics };

constexpr int kJoinThreads = 128;

}  // namespace

Tiling::Tiling(const Task& task, const Product& product, const ProductKnobs& knobs,
               BlockShape block)
    : task(task),
      product(product),
      knobs(knobs),
      left(knobs.swap != 0 ? product.weights : product.activations),
      right(knobs.swap != 0 ? product.activations : product.weights),
      block(block),
      left_tiles(ceil_div(left.rows, block.left_tile * (knobs.pair == 1 ? 2 : 1))),
      right_tiles(ceil_div(right.rows, block.right_tile * (knobs.pair == 2 ? 2 : 1))) {}

double Tiling::filled() const {
  return static_cast<double>(left.rows * right.rows) /
         static_cast<double>(left_tiles * right_tiles * sharers() * area());
}

// The padding suits the matrix instructions: a lane's sums are neighbours along the right side.
int Tiling::sums_pitch() const { return line() + (left_contiguous() ? 4 : 8); }

int64_t Tiling::sums_bytes() const {
  // The extra word says whether the block arrived last.
  return 4 * (int64_t{knobs.slices} * (area() / line()) * sums_pitch() + 1);
}

// Narrow runs spread a small tile over more threads.
int Tiling::out_vector() const {
  int vector = widest_vector(knobs.splits > 1 ? 4 : 8, {product.out_vector, line()});
  while (vector * task.out_bytes > 4 && area() / vector < block.workers * knobs.cluster) {
    vector /= 2;
  }
  return vector;
}

// A thread of the second kernel should have all its parts in flight at once.
int Tiling::join_vector() const {
  int vector = out_vector();
  const int64_t threads = int64_t{kJoinThreads} * task.target.compute_units;
  while (vector > 1 && (vector * knobs.splits > 64 || tiles() * area() / vector < threads / 2)) {
    vector /= 2;
  }
  return vector;
}

int Tiling::band() const {
  constexpr int rows_a_band = 2048;
  if (right_tiles <= 4 || blocks() <= task.target.compute_units) return 1;
  const int rows_a_tile = block.left_tile * (knobs.pair == 1 ? 2 : 1);
  return static_cast<int>(std::min<int64_t>({left_tiles, 16, rows_a_band / rows_a_tile}));
}

int64_t Tiling::counters() const {
  return knobs.splits == 1 || knobs.join == kSecondKernel ? 0
                                                          : round_up(tiles() * knobs.cluster, 4);
}

int64_t Tiling::scratch_bytes() const {
  if (product.repacked) return product.repacked->bytes();
  return knobs.splits == 1 || knobs.join == kAtomics ? 0 : 4 * tiles() * knobs.splits * area();
}

int64_t Tiling::state_bytes() const {
  return 4 * (counters() + (knobs.join == kAtomics ? tiles() * area() : 0));
}

bool Tiling::workspace_allowed() const {
  return !task.problem.has_max_workspace_bytes() ||
         scratch_bytes() + state_bytes() <= task.problem.max_workspace_bytes();
}

std::vector<int> Tiling::clusters(int64_t rounds) const {
  std::vector<int> sizes{1};
  if (knobs.pair != 0) return sizes;
  for (const int size : {2, 3, 4, 5, 6, 7, 8, 12, 16}) {
    const bool room = tiles() * size <= 4 * task.target.compute_units;
    if (size <= task.target.max_cluster && size <= rounds / 2 && room) sizes.push_back(size);
  }
  return sizes;
}

std::vector<int> Tiling::splits(int64_t rounds) const {
  std::vector<int> counts{1};
  if (product.repacked || (knobs.cluster > 2 && knobs.cluster != 4)) return counts;
  const int units = usable_units(task.target, knobs.cluster);
  for (const int blocks : {units / 2, units, 2 * units, 4 * units}) {
    const int64_t most = std::min(blocks / tiles(), rounds / 2) / knobs.cluster;
    if (most <= 1) continue;
    // The fewest that are as quick, so that none is left without work.
    const int64_t each = ceil_div(rounds, most * knobs.cluster);
    counts.push_back(static_cast<int>(ceil_div(rounds, each * knobs.cluster)));
  }
  return counts;
}

std::vector<int> Tiling::joins() const {
  if (knobs.splits == 1) return {kLastBlock};
  if (!task.problem.allow_atomics()) return {kLastBlock, kSecondKernel};
  return {kLastBlock, kSecondKernel, kAtomics};
}

void Tiling::add_launch(Work& work) const {
  work.cluster = knobs.cluster * sharers();
  work.release = knobs.release;
}

void Tiling::add_finish(Work& work) const {
  const double outputs = 1.0 * area() / knobs.cluster;
  const double runs_a_worker = std::ceil(outputs / out_vector() / block.workers);
  const int terms = knobs.slices * knobs.cluster;
  const int tensors = 1 + task.operands - task.biases;
  work.finish_instructions +=
      40 + 1.5 * area() * knobs.slices / block.workers +
      runs_a_worker * (20 + out_vector() * (terms + task.epilogue_instructions));
  work.l1_cycles += area() * knobs.slices / 12.0 + outputs / out_vector() / 8 * tensors;
  work.l2_bytes += outputs * filled() * task.out_bytes * tensors;
  work.registers += static_cast<int>(std::min(runs_a_worker, 4.0)) *
                    (3 + task.operands * std::max(1, out_vector() * task.out_bytes / 4));
  work.shared_bytes = std::max(work.shared_bytes, sums_bytes());
  if (task.operands > 0) work.trips += std::ceil(runs_a_worker / 4) - 1;
  add_launch(work);
  if (knobs.cluster > 1) work.cluster_bytes = 4.0 * area() * knobs.slices;
  if (knobs.splits == 1) return;
  work.splits = knobs.splits;
  work.second_kernel = knobs.join == kSecondKernel;
  work.partial_bytes = 4 * outputs * filled();
}

Constants Tiling::side_constants(const Operand& side) const {
  const bool is_left = &side == &left;
  const int tile = is_left ? block.left_tile : block.right_tile;
  const int taken_together = knobs.pair == (is_left ? 1 : 2) ? 2 : 1;
  Constants constants;
  return constants.set("weights", side.weights)
      .set("rows", side.rows)
      .set("tile", tile)
      .set("tiles", is_left ? left_tiles : right_tiles)
      .set("ragged", side.rows % (tile * taken_together) != 0)
      .set("halved", knobs.pair == (is_left ? 2 : 1))
      .set("window", side.window)
      .set("along_k", side.along_k)
      .set("vector", side.vector)
      .set("batch_stride", side.batch_stride)
      .set("row_stride", side.row_stride)
      .set("k_stride", side.k_stride)
      .set("out_stride", side.out_stride)
      .set("out_plane", side.out_plane)
      .set("out_plane_stride", side.out_plane_stride);
}

v1::Plan Tiling::finish(PlanWriter& writer, Entry main) const {
  Constants& constants = writer.constants();
  if (product.activations.window) constants.nest("Window", product.window_constants());
  constants.set("batches", product.batches)
      .set("k", product.k)
      .set("out_batch_stride", product.out_batch_stride)
      .set("channels_a_batch", product.channels_a_batch)
      .set("band", band())
      .set("sharers", sharers())
      .set("workers", block.workers)
      .set("left_tiles", knobs.left_tiles)
      .set("slices", knobs.slices)
      .set("cluster", knobs.cluster)
      .set("splits", knobs.splits)
      .set("join", knobs.join)
      .set("join_vector", join_vector())
      .set("join_threads", kJoinThreads)
      .set("counters", counters())
      .set("release", knobs.release)
      .set("left_contiguous", left_contiguous())
      .set("out_vector", out_vector())
      .set("sums_pitch", sums_pitch())
      .set("sums_a_slice", area() / line() * sums_pitch());
  writer.reserve(scratch_bytes(), state_bytes());
  main.cluster = knobs.cluster * sharers();
  if (const auto& from = product.repacked) {
    constexpr int threads = 256;
    writer.include("kernels/device/repack.h");
    constants.nest("Repack", Constants()
                                 .set("lines", from->lines)
                                 .set("length", from->length)
                                 .set("pitch", from->pitch)
                                 .set("vector", from->vector));
    writer.launch_helper({.name = "hone_repack",
                          .function = "repack<Cfg>",
                          .inputs = {pointer_to(from->role)},
                          .blocks = ceil_div(from->bytes() / 16, threads),
                          .threads = threads});
  }
  writer.launch(main);
  if (knobs.splits > 1 && knobs.join == kSecondKernel) {
    writer.launch_helper({.name = "hone_join_splits",
                          .function = "join_splits<Cfg>",
                          .blocks = tiles() * ceil_div(area() / join_vector(), kJoinThreads),
                          .threads = kJoinThreads});
  }
  return writer.finish();
}

}  // namespace hone::kernels
