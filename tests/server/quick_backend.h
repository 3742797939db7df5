// A tuner that makes records of real size in a millisecond, and can be held up, so that tests of
// the queue, of the wire and of crashes can afford thousands of jobs.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "server/backend.h"
#include "tests/db/samples.h"

namespace hone::samples {

class QuickBackend : public server::Backend {
 public:
  [[nodiscard]] std::vector<v1::Device> devices() const override { return machine; }
  [[nodiscard]] int concurrency() const override { return at_once; }
  [[nodiscard]] v1::Provenance provenance(const v1::Device& device) const override;
  void make_room() override { ++rooms_made; }
  v1::Record tune(const tuner::Request& request) override;

  // While held, a search ends only if it is cancelled. Best guesses go through.
  void hold(bool held);
  // In the order in which they began.
  [[nodiscard]] std::vector<tuner::Request> requests() const;
  [[nodiscard]] int cancelled() const;

  std::atomic<int> rooms_made = 0;

  // Set before a server starts.
  std::vector<v1::Device> machine{h100()};
  int at_once = 1;
  std::string compiler = "nvrtc 13.0";
  // May change the record, or throw.
  std::function<void(const tuner::Request&, v1::Record&)> finish;

 private:
  mutable std::mutex mutex_;
  std::condition_variable_any released_;
  bool held_ = false;
  std::vector<tuner::Request> requests_;
  int cancelled_ = 0;
};

}  // namespace hone::samples
