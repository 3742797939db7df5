#include "gpu/emulator/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "gpu/errors.h"

namespace hone::gpu::emulator {

GuardedPages::GuardedPages(size_t bytes) : mapping_(nullptr, Unmap{0}) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t usable = (bytes + page - 1) / page * page;
  const size_t total = usable + 2 * guard_bytes;
  void* mapping =
      mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping != MAP_FAILED) mapping_ = {static_cast<char*>(mapping), Unmap{total}};
  if (!mapping_ || mprotect(begin(), usable, PROT_READ | PROT_WRITE) != 0) {
    throw OutOfMemory("the emulator is out of memory");
  }
}

void GuardedPages::Unmap::operator()(char* mapping) const { munmap(mapping, bytes); }

}  // namespace hone::gpu::emulator
