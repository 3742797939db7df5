#pragma once

#include <atomic>
#include <memory>

namespace hone::tuner {

// Higher goes first. Copies share one level, so setting it also moves the work already queued.
class Priority {
 public:
  Priority(int level = 0) : level_(std::make_shared<std::atomic<int>>(level)) {}

  [[nodiscard]] int level() const { return *level_; }
  void set(int level) { *level_ = level; }

 private:
  std::shared_ptr<std::atomic<int>> level_;
};

}  // namespace hone::tuner
