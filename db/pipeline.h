#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <utility>
#include <vector>

namespace hone::db {

// Prepares items on other threads, and hands them on in their order on the caller's. It holds a few
// megabytes. What `prepare` throws comes out of `add` or `finish`, in its item's turn.
template <class Item>
class Pipeline {
 public:
  using Step = std::function<void(Item&)>;

  Pipeline(Step prepare, Step take) : prepare_(std::move(prepare)), take_(std::move(take)) {}

  void add(Item item, size_t bytes) {
    filling_.items.push_back(std::move(item));
    bytes_ += bytes;
    if (bytes_ < kBatchBytes && filling_.items.size() < kBatchItems) return;
    start_batch();
    if (started_.size() > kBatchesAhead) take_batch();
  }

  void finish() {
    start_batch();
    while (!started_.empty()) take_batch();
  }

 private:
  static constexpr size_t kBatchBytes = size_t{1} << 20, kBatchItems = 1000, kBatchesAhead = 3;

  struct Batch {
    std::vector<Item> items;
    // Of the item after the last.
    std::exception_ptr fault;
  };

  Batch prepared(Batch batch) const {
    auto next = batch.items.begin();
    try {
      for (; next != batch.items.end(); ++next) prepare_(*next);
    } catch (const std::exception&) {
      batch.items.erase(next, batch.items.end());
      batch.fault = std::current_exception();
    }
    return batch;
  }

  void start_batch() {
    started_.push_back(
        std::async(std::launch::async, &Pipeline::prepared, this, std::exchange(filling_, {})));
    bytes_ = 0;
  }

  void take_batch() {
    Batch batch = started_.front().get();
    started_.pop_front();
    for (Item& item : batch.items) take_(item);
    if (batch.fault) std::rethrow_exception(batch.fault);
  }

  Step prepare_, take_;
  Batch filling_;
  size_t bytes_ = 0;
  std::deque<std::future<Batch>> started_;
};

}  // namespace hone::db
