// Records of real size, made without a compiler, and places to put them.
#pragma once

#include <filesystem>
#include <string>

#include "db/store.h"

namespace hone::samples {

v1::Device h100();
v1::Device mi300x();

// Canonical, and different for every index.
v1::Problem problem(int index);

// 20 KB of code and 45 KB of source, both distinct for each problem and variant, and 30 candidates.
v1::Record record(const v1::Problem& problem, const v1::Device& device = h100(), int variant = 0);
v1::Record record(int index, const v1::Device& device = h100(), int variant = 0);

// Goes by `kernels_digest`: "stale" and "withdrawn" are so, and all else is current.
db::Standing judge(const db::Origin& origin);

db::Writer::Put put(db::Store& store, const v1::Record& record);

// Adds the records of problems 0 to count - 1.
void fill(db::Store& store, int count);

std::string read_file(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, const std::string& bytes);

// Removed with all that is in it.
class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  std::string operator/(const std::string& name) const { return path_ / name; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace hone::samples
