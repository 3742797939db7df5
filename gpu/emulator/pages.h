#pragma once

#include <cstddef>
#include <memory>

namespace hone::gpu::emulator {

// Memory between two pages that fault when touched. It costs nothing until it is used.
class GuardedPages {
 public:
  // Rounds `bytes` up to whole pages. Throws OutOfMemory.
  explicit GuardedPages(size_t bytes);

  [[nodiscard]] char* begin() const { return mapping_.get() + guard_bytes; }
  [[nodiscard]] char* end() const {
    return mapping_.get() + mapping_.get_deleter().bytes - guard_bytes;
  }

 private:
  // A whole number of pages of any size that Linux uses.
  static constexpr size_t guard_bytes = 1 << 16;

  struct Unmap {
    size_t bytes;
    void operator()(char* mapping) const;
  };
  std::unique_ptr<char, Unmap> mapping_;
};

}  // namespace hone::gpu::emulator
