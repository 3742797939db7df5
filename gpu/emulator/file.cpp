#include "gpu/emulator/file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "gpu/errors.h"

namespace hone::gpu::emulator {

MemoryFile::MemoryFile(std::string_view contents) : descriptor_(memfd_create("hone", MFD_CLOEXEC)) {
  if (descriptor_ < 0 || pwrite(descriptor_, contents.data(), contents.size(), 0) !=
                             static_cast<ssize_t>(contents.size())) {
    const std::string reason = std::generic_category().message(errno);
    close(descriptor_);
    throw Error("cannot make a file in memory: " + reason);
  }
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::string MemoryFile::path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

std::string MemoryFile::contents() const {
  std::ostringstream text;
  text << std::ifstream(path(), std::ios::binary).rdbuf();
  return std::move(text).str();
}

}  // namespace hone::gpu::emulator
