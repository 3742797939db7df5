#pragma once

#include <filesystem>

namespace hone::db {

// A file that appears whole or not at all. It is written beside its destination under another name,
// which is removed on failure, SIGINT, SIGTERM and SIGHUP. One at a time in a process.
class StagedFile {
 public:
  // Throws std::invalid_argument, as does `publish`.
  explicit StagedFile(const std::filesystem::path& destination);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return staged_; }

  void publish();

 private:
  std::filesystem::path destination_, staged_;
};

}  // namespace hone::db
