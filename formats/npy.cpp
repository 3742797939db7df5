#include "formats/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "formats/half.h"
#include "formats/text.h"

namespace hone::formats {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

template <typename T>
T load(std::string_view bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

// Takes the header, a Python dictionary, off the front of `bytes`.
std::string_view take_header(std::string_view& bytes) {
  constexpr size_t kLengthAt = 8;
  if (!bytes.starts_with(kNpyMagic) || bytes.size() < kLengthAt + sizeof(uint32_t)) {
    throw std::invalid_argument("not a .npy file");
  }
  const bool wide = bytes[kNpyMagic.size()] != 1;
  bytes.remove_prefix(kLengthAt);
  const size_t length = wide ? load<uint32_t>(bytes, 0) : load<uint16_t>(bytes, 0);
  bytes.remove_prefix(wide ? sizeof(uint32_t) : sizeof(uint16_t));
  if (length > bytes.size()) throw std::invalid_argument("the header is cut short");
  const std::string_view header = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return header;
}

// The text of `key`'s value, without its quotes or brackets, up to one of `ends`.
std::string_view header_value(std::string_view header, std::string_view key, const char* ends) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(":'\"( ", colon);
  if (start == std::string_view::npos) {
    throw std::invalid_argument(fmt::format("the header has no {}", key));
  }
  return header.substr(start, header.find_first_of(ends, start) - start);
}

std::vector<int64_t> parse_shape(std::string_view text) {
  constexpr size_t kMaxRank = 64;
  std::vector<int64_t> shape;
  while (!trimmed(text).empty()) {
    const size_t end = std::min(text.find(','), text.size());
    shape.push_back(parse_integer(trimmed(text.substr(0, end)), "shape"));
    if (shape.back() < 0 || shape.size() > kMaxRank) throw std::invalid_argument("bad shape");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return shape;
}

// Where the element that is `index` in C order lies in Fortran order.
size_t fortran_index(size_t index, const std::vector<int64_t>& shape) {
  size_t result = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    result = result * shape[axis] + index % shape[axis];
    index /= shape[axis];
  }
  return result;
}

}  // namespace

Array parse_npy(std::string_view bytes) {
  const std::string_view header = take_header(bytes);
  const std::string_view type = header_value(header, "descr", "'\"");
  if (!one_of(type, {"<f4", "<f2", "<i8"})) {
    throw std::invalid_argument(fmt::format(
        "holds '{}', not little-endian float32, float16 or int64: convert it with astype()",
        excerpt(type)));
  }
  const bool fortran = trimmed(header_value(header, "fortran_order", ",}")) == "True";
  Array array{.shape = parse_shape(header_value(header, "shape", ")")), .integral = type == "<i8"};

  const int element_bytes = type.back() - '0';
  double wanted_bytes = element_bytes;
  for (const int64_t extent : array.shape) wanted_bytes *= static_cast<double>(extent);
  if (wanted_bytes != static_cast<double>(bytes.size())) {
    throw std::invalid_argument(
        fmt::format("has {} bytes of data, but its shape needs {}", bytes.size(), wanted_bytes));
  }
  for (size_t i = 0; i < bytes.size() / element_bytes; ++i) {
    const size_t at = fortran ? fortran_index(i, array.shape) : i;
    if (array.integral) {
      array.integers.push_back(load<int64_t>(bytes, at));
    } else {
      array.reals.push_back(element_bytes == 4 ? load<float>(bytes, at)
                                               : widen_half(load<uint16_t>(bytes, at)));
    }
  }
  return array;
}

std::string format_npy(const std::vector<int64_t>& shape, const std::vector<float>& values) {
  constexpr size_t kPreambleBytes = 10;
  constexpr size_t kAlignmentBytes = 64;
  std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}{}), }}",
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.append(kAlignmentBytes - 1 - (kPreambleBytes + header.size()) % kAlignmentBytes, ' ');
  header += '\n';
  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  bytes += header;
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  return bytes;
}

}  // namespace hone::formats
