#include "tuner/runner/gpu_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace hone::tuner {

GpuLock::GpuLock(const std::string& pci_id) {
  if (pci_id.empty()) return;
  // Every user must find the same file, so TMPDIR and XDG_RUNTIME_DIR will not do.
  const std::string path = "/dev/shm/hone-gpu-" + pci_id + ".lock";
  const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  const mode_t readable = 0444;
  // In a sticky folder, plain O_CREAT is refused on another user's file.
  int file = open(path.c_str(), flags | O_CREAT | O_EXCL, readable);
  if (file >= 0) {
    fchmod(file, readable);
  } else if (errno == EEXIST) {
    file = open(path.c_str(), flags);
  }
  file_ = Descriptor(file, path.c_str());
}

void GpuLock::lock() {
  while (file_.get() >= 0 && flock(file_.get(), LOCK_EX) != 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "locking the GPU");
  }
}

void GpuLock::unlock() {
  if (file_.get() >= 0) flock(file_.get(), LOCK_UN);
}

}  // namespace hone::tuner
