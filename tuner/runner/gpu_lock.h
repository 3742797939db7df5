#pragma once

#include <string>

#include "tuner/workers/descriptor.h"

namespace hone::tuner {

// Keeps the other Hone processes of this machine off a GPU. The kernel releases it if its holder
// dies. For use with std::lock_guard.
class GpuLock {
 public:
  // A device with no `pci_id` is the emulator, which is never locked.
  explicit GpuLock(const std::string& pci_id);

  void lock();
  void unlock();

 private:
  Descriptor file_;
};

}  // namespace hone::tuner
