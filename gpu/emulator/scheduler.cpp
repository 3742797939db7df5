#include "gpu/emulator/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/context/detail/fcontext.hpp>
#include <cstring>
#include <deque>
#include <string>

#include "gpu/emulator/pages.h"
#include "gpu/errors.h"

namespace hone::gpu::emulator {
namespace {

// Below boost::context::fiber, because a failed launch abandons its fibers without unwinding them.
namespace fibers = boost::context::detail;
using hone::emulator::Index;

// Stacks outlive launches: mapping one costs as much as running a thousand small threads.
class StackPool {
 public:
  static constexpr size_t usable_bytes = 252 << 10;

  // The top of a stack, the most recently used first.
  char* take() {
    if (free_.empty()) {
      stacks_.emplace_back(usable_bytes + page_bytes);
      return top(stacks_.size() - 1);
    }
    char* stack = free_.back();
    free_.pop_back();
    return stack;
  }
  void give(char* stack) { free_.push_back(stack); }

 private:
  static constexpr size_t page_bytes = 4096;

  // Staggered, or every stack's hot end would share one cache set.
  [[nodiscard]] char* top(size_t index) const {
    return stacks_[index].end() - index * 320 % page_bytes;
  }

  std::vector<GuardedPages> stacks_;
  std::vector<char*> free_;
};

// A block's shared memory, between margins that show a stray write.
class SharedMemory {
 public:
  explicit SharedMemory(size_t bytes) : pages_(bytes + 2 * margin_bytes), bytes_(bytes) {
    std::fill(pages_.begin(), pages_.end(), margin_value);
  }

  [[nodiscard]] char* data() const { return pages_.begin() + margin_bytes; }
  void poison() const { std::memset(data(), 0xff, bytes_); }
  [[nodiscard]] bool margins_intact() const {
    const auto intact = [](char byte) { return byte == margin_value; };
    return std::all_of(pages_.begin(), data(), intact) &&
           std::all_of(data() + bytes_, pages_.end(), intact);
  }

 private:
  static constexpr size_t margin_bytes = 4096;
  static constexpr char margin_value = '\xfe';

  GuardedPages pages_;
  size_t bytes_;
};

struct Fiber;
using Waiters = std::vector<Fiber*>;

constexpr int kMaxGatherBytes = 256;
constexpr int kNamedBarriers = 16;

struct Wave {
  // Two, used in turn: a lane may write the next gather while another still reads the last.
  alignas(64) std::array<std::array<char, 64 * kMaxGatherBytes>, 2> exchange;
  int turn = 0, lanes = 0, bytes = 0;
  Waiters waiting;

  Wave() {}  // NOLINT(modernize-use-equals-default): leaves `exchange` untouched.
};

struct Block {
  Block(size_t shared_bytes, size_t wave_count) : shared(shared_bytes), waves(wave_count) {}

  SharedMemory shared;
  std::vector<Wave> waves;
  Index index{};
  size_t live = 0;
  Waiters waiting;
  std::array<Waiters, kNamedBarriers> named;
};

struct Fiber {
  Index index;
  int lane;
  Wave* wave;
  Block* block;
  char* stack = nullptr;
  fibers::fcontext_t resume = nullptr;
};

class Scheduler {
 public:
  Scheduler(Context& context, const Entry& entry, const LaunchShape& shape, int wave_size,
            void** arguments, StackPool& stacks)
      : context_(context), entry_(entry), shape_(shape), arguments_(arguments), stacks_(stacks) {
    const auto threads = static_cast<unsigned>(shape.block_threads());
    blocks_.reserve(shape.cluster_blocks);
    for (unsigned rank = 0; rank < shape.cluster_blocks; ++rank) {
      Block& block =
          blocks_.emplace_back(shape.shared_bytes, (threads + wave_size - 1) / wave_size);
      for (unsigned thread = 0; thread < threads; ++thread) {
        Wave& wave = block.waves[thread / wave_size];
        const unsigned row = thread / shape.block[0];
        const Index index{thread % shape.block[0], row % shape.block[1], row / shape.block[1]};
        fibers_.push_back({index, wave.lanes++, &wave, &block});
      }
    }
    context = {.block_extents = {shape.block[0], shape.block[1], shape.block[2]},
               .grid_extents = {shape.grid[0], shape.grid[1], shape.grid[2]},
               .scheduler = this,
               .sync_block = service<&Scheduler::sync_block>,
               .sync_cluster = service<&Scheduler::sync_cluster>,
               .barrier = service<&Scheduler::barrier>,
               .wave_gather = service<&Scheduler::wave_gather>,
               .cluster_shared = service<&Scheduler::cluster_shared>,
               .yield = service<&Scheduler::yield>};
  }
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  ~Scheduler() {
    for (const Fiber& fiber : fibers_) {
      if (fiber.stack != nullptr) stacks_.give(fiber.stack);
    }
  }

  void run() {
    for (unsigned z = 0; z < shape_.grid[2]; ++z) {
      for (unsigned y = 0; y < shape_.grid[1]; ++y) {
        for (unsigned x = 0; x < shape_.grid[0]; x += shape_.cluster_blocks) run_cluster({x, y, z});
      }
    }
    for (const Block& block : blocks_) {
      if (!block.shared.margins_intact()) {
        throw Error(fmt::format("a write outside {} bytes of shared memory", shape_.shared_bytes));
      }
    }
  }

 private:
  template <auto method, class Result, class... Arguments>
  static Result service(void* self, Arguments... arguments) {
    return (static_cast<Scheduler*>(self)->*method)(arguments...);
  }

  void run_cluster(Index first) {
    for (Block& block : blocks_) {
      block.index = {first.x++, first.y, first.z};
      block.live = fibers_.size() / blocks_.size();
      block.shared.poison();
    }
    live_ = fibers_.size();
    for (Fiber& fiber : fibers_) ready_.push_back(&fiber);
    while (!ready_.empty()) {
      Fiber& fiber = *ready_.front();
      ready_.pop_front();
      step(fiber);
    }
    if (live_ > 0) throw Error(describe_deadlock());
  }

  void step(Fiber& fiber) {
    if (fiber.stack == nullptr) {
      fiber.stack = stacks_.take();
      fiber.resume = fibers::make_fcontext(fiber.stack, StackPool::usable_bytes, start);
    }
    current_ = &fiber;
    context_.thread = fiber.index;
    context_.block = fiber.block->index;
    context_.shared = fiber.block->shared.data();
    const fibers::transfer_t back = fibers::jump_fcontext(fiber.resume, this);
    fiber.resume = back.fctx;
    if (failure_ != nullptr) throw Error(fmt::format("{}: {}", name_of(fiber), failure_));
    if (back.data != nullptr) retire(fiber);
  }

  static void start(fibers::transfer_t from) {
    auto& self = *static_cast<Scheduler*>(from.data);
    self.home_ = from.fctx;
    self.entry_.invoke(self.arguments_);
    fibers::jump_fcontext(self.home_, &self);
  }

  // A thread that has returned no longer counts at its block's or its cluster's barrier.
  void retire(Fiber& fiber) {
    stacks_.give(fiber.stack);
    fiber.stack = nullptr;
    idle_yields_ = 0;
    release_if_all(fiber.block->waiting, --fiber.block->live);
    release_if_all(cluster_waiting_, --live_);
  }

  void release_if_all(Waiters& waiting, size_t expected) {
    if (waiting.size() != expected) return;
    ready_.insert(ready_.end(), waiting.begin(), waiting.end());
    waiting.clear();
    idle_yields_ = 0;
  }

  void suspend() { home_ = fibers::jump_fcontext(home_, nullptr).fctx; }

  // Does not return to the kernel.
  void fail(const char* reason) {
    failure_ = reason;
    suspend();
  }

  void wait(Waiters& waiting, size_t expected) {
    waiting.push_back(current_);
    release_if_all(waiting, expected);
    suspend();
  }

  void sync_block() { wait(current_->block->waiting, current_->block->live); }
  void sync_cluster() { wait(cluster_waiting_, live_); }

  void barrier(int id, int threads) {
    if (id < 0 || id >= kNamedBarriers) fail("a named barrier's id is not in 0 to 15");
    wait(current_->block->named[id], threads);
  }

  const char* wave_gather(const void* mine, int bytes) {
    Wave& wave = *current_->wave;
    if (bytes < 0 || bytes > kMaxGatherBytes) fail("a lane may gather 256 bytes at most");
    if (!wave.waiting.empty() && wave.bytes != bytes) fail("a wave's lanes have diverged");
    wave.bytes = bytes;
    char* exchange = wave.exchange[wave.turn].data();
    std::memcpy(exchange + ptrdiff_t{current_->lane} * bytes, mine, bytes);
    wave.waiting.push_back(current_);
    if (std::ssize(wave.waiting) == wave.lanes) {
      // To the front: a wave that runs far ahead of the others exposes a missing barrier.
      ready_.insert(ready_.begin(), wave.waiting.begin(), wave.waiting.end());
      wave.waiting.clear();
      wave.turn ^= 1;
      idle_yields_ = 0;
    }
    suspend();
    return exchange;
  }

  char* cluster_shared(int rank) {
    if (rank < 0 || rank >= std::ssize(blocks_)) fail("no block of the cluster has that rank");
    if (blocks_[rank].live == 0) fail("the shared memory of a block that has ended");
    return blocks_[rank].shared.data();
  }

  void yield() {
    constexpr size_t max_idle_rounds = 100'000;
    if (++idle_yields_ > max_idle_rounds * live_) fail("deadlock in a spin wait");
    ready_.push_back(current_);
    suspend();
  }

  static std::string name_of(const Fiber& fiber) {
    const Index block = fiber.block->index;
    return fmt::format("thread ({},{},{}) of block ({},{},{})", fiber.index.x, fiber.index.y,
                       fiber.index.z, block.x, block.y, block.z);
  }

  [[nodiscard]] std::string describe_deadlock() const {
    size_t at_block = 0;
    size_t at_wave = 0;
    for (const Block& block : blocks_) {
      at_block += block.waiting.size();
      for (const Wave& wave : block.waves) at_wave += wave.waiting.size();
    }
    const auto stuck = std::find_if(fibers_.begin(), fibers_.end(),
                                    [](const Fiber& fiber) { return fiber.stack != nullptr; });
    return fmt::format(
        "deadlock, first of {}: {} threads wait for their block, {} for their wave, {} for their "
        "cluster and {} at named barriers",
        name_of(*stuck), at_block, at_wave, cluster_waiting_.size(),
        live_ - at_block - at_wave - cluster_waiting_.size());
  }

  Context& context_;
  const Entry& entry_;
  const LaunchShape& shape_;
  void** arguments_;
  StackPool& stacks_;

  std::vector<Block> blocks_;
  std::vector<Fiber> fibers_;
  std::deque<Fiber*> ready_;
  Waiters cluster_waiting_;
  size_t live_ = 0;
  size_t idle_yields_ = 0;
  Fiber* current_ = nullptr;
  fibers::fcontext_t home_ = nullptr;
  const char* failure_ = nullptr;
};

}  // namespace

void run_grid(Context& context, const Entry& entry, const LaunchShape& shape, int wave_size,
              void** arguments) {
  thread_local StackPool stacks;
  Scheduler(context, entry, shape, wave_size, arguments, stacks).run();
}

}  // namespace hone::gpu::emulator
