// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hone::formats {

// In C order, whatever the file's was.
struct Array {
  std::vector<int64_t> shape;
  // Which of the two below holds the values.
  bool integral = false;
  std::vector<float> reals;
  std::vector<int64_t> integers;
};

// Takes little-endian float32, float16 and int64. Throws std::invalid_argument.
Array parse_npy(std::string_view bytes);

std::string format_npy(const std::vector<int64_t>& shape, const std::vector<float>& values);

}  // namespace hone::formats
