// The part of a worker that owns a device: it verifies, times and runs plans.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "gpu/devices.h"
#include "tuner/workers/worker.pb.h"

namespace hone::tuner {

// Tells the parent of a wire::Phase.
using Announce = std::function<void(double timeout_seconds, bool candidate_at_fault)>;

class Runner {
 public:
  virtual ~Runner() = default;

  // Throws gpu::OutOfMemory, or gpu::Error once the device has faulted.
  virtual wire::Reply answer(const wire::Task& task) = 0;
};

wire::Gpu to_wire(const gpu::DeviceInfo& info, const std::string& compiler);

std::unique_ptr<Runner> open_runner(const wire::Gpu& gpu, Announce announce);

}  // namespace hone::tuner
