#pragma once

#include <string>
#include <string_view>

namespace hone::gpu::emulator {

// A file that lives in memory, so that a killed process leaves nothing behind.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {});
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string contents() const;

 private:
  int descriptor_;
};

}  // namespace hone::gpu::emulator
