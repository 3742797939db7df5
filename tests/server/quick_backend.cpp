#include "tests/server/quick_backend.h"

namespace hone::samples {

v1::Provenance QuickBackend::provenance(const v1::Device& /*device*/) const {
  v1::Provenance made;
  made.set_kernels_digest(kernels::sources_digest());
  made.set_compiler(compiler);
  return made;
}

v1::Record QuickBackend::tune(const tuner::Request& request) {
  request.progress({.tried = 1, .planned = 30});
  {
    std::unique_lock lock(mutex_);
    requests_.push_back(request);
    if (!released_.wait(lock, request.stop,
                        [&] { return !held_ || request.effort == v1::BEST_GUESS; })) {
      ++cancelled_;
      throw tuner::Cancelled();
    }
  }
  v1::Record made = record(request.problem, request.device);
  made.set_timing_mode(request.timing_mode);
  made.set_effort(request.effort);
  made.mutable_winner()->set_family("quick");
  made.mutable_provenance()->MergeFrom(provenance(request.device));
  if (finish) finish(request, made);
  return made;
}

void QuickBackend::hold(bool held) {
  const std::lock_guard lock(mutex_);
  held_ = held;
  released_.notify_all();
}

std::vector<tuner::Request> QuickBackend::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

int QuickBackend::cancelled() const {
  const std::lock_guard lock(mutex_);
  return cancelled_;
}

}  // namespace hone::samples
