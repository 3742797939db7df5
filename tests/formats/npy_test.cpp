#include "formats/npy.h"

#include <gmock/gmock.h>

#include <cmath>

namespace hone::formats {
namespace {

template <typename T>
std::string npy_file(const std::string& type, const std::string& order, const std::string& shape,
                     const std::vector<T>& values) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

TEST(Npy, RoundTrips) {
  const std::vector<float> values{1, -2.5, 3, 4, 5, INFINITY};
  for (const std::vector<int64_t>& shape : {std::vector<int64_t>{6}, {1, 2, 3}}) {
    const std::string bytes = format_npy(shape, values);
    EXPECT_EQ((bytes.size() - sizeof(float) * values.size()) % 64, 0);
    EXPECT_EQ(parse_npy(bytes).shape, shape);
    EXPECT_EQ(parse_npy(bytes).reals, values);
  }
  EXPECT_THAT(parse_npy(format_npy({0, 3}, {})).reals, testing::IsEmpty());
}

TEST(Npy, WidensHalves) {
  const Array array = parse_npy(
      npy_file<uint16_t>("<f2", "False", "(5,)", {0x3C00, 0xC100, 0x0001, 0x7C00, 0x7E00}));
  EXPECT_THAT(array.reals, testing::ElementsAre(1, -2.5, 0x1p-24F, INFINITY, testing::IsNan()));
}

TEST(Npy, ReordersFortranArrays) {
  const Array array = parse_npy(npy_file<int64_t>("<i8", "True", "(2, 3)", {1, 4, 2, 5, 3, 6}));
  EXPECT_THAT(array.integers, testing::ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Npy, RefusesOtherTypesAndWrongSizes) {
  EXPECT_THROW(parse_npy(npy_file<double>("<f8", "False", "(1,)", {1})), std::invalid_argument);
  EXPECT_THROW(parse_npy(npy_file<float>(">f4", "False", "(1,)", {1})), std::invalid_argument);
  EXPECT_THROW(parse_npy(npy_file<float>("<f4", "False", "(4294967296, 4294967296)", {})),
               std::invalid_argument);
  const std::string whole = format_npy({2}, {1, 2});
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(parse_npy(whole.substr(0, size)), std::invalid_argument) << size;
  }
}

}  // namespace
}  // namespace hone::formats
