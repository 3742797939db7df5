#include "gpu/emulator/tensor_map.h"

#include <fmt/core.h>

#include "gpu/errors.h"

namespace hone::gpu::emulator {
namespace {

template <class Field>
void set_within(Field& field, int64_t value, int64_t least, int64_t most, std::string_view what) {
  if (value < least || value > most) {
    throw Error(fmt::format("tensor map: {} is {}, not in {} to {}", what, value, least, most));
  }
  field = static_cast<Field>(value);
}

void require_multiple_of_16(int64_t bytes, std::string_view what) {
  if (bytes % 16 != 0) {
    throw Error(fmt::format("tensor map: {} is {} bytes, not a multiple of 16", what, bytes));
  }
}

void encode_im2col(hone::emulator::TensorMap& encoded, const v1::TensorMap& map) {
  if (map.extents_size() != 4) throw Error("tensor map: the emulator's im2col needs rank 4");
  const v1::TensorMap::Im2col& im2col = map.im2col();
  for (int axis = 0; axis < 2; ++axis) {
    set_within(encoded.lower_corner[axis], im2col.lower_corner(axis), -128, 127, "a corner");
    set_within(encoded.upper_corner[axis], im2col.upper_corner(axis), -128, 127, "a corner");
    if (map.extents(axis + 1) + im2col.upper_corner(axis) <= im2col.lower_corner(axis)) {
      throw Error("tensor map: the corners bound no pixel");
    }
  }
  set_within(encoded.channels_per_pixel, im2col.channels_per_pixel(), 1, 256, "channels a pixel");
  set_within(encoded.pixels_per_column, im2col.pixels_per_column(), 1, 1024, "pixels a column");
}

}  // namespace

hone::emulator::TensorMap encode_tensor_map(const v1::TensorMap& map, void* base) {
  hone::emulator::TensorMap encoded{.base = static_cast<char*>(base),
                                    .rank = static_cast<char>(map.extents_size()),
                                    .element_bytes = static_cast<char>(map.element_bytes()),
                                    .swizzle_bytes = static_cast<short>(map.swizzle_bytes())};
  require_multiple_of_16(reinterpret_cast<intptr_t>(base), "the address");
  for (int axis = 0; axis < map.extents_size(); ++axis) {
    set_within(encoded.extents[axis], map.extents(axis), 1, int64_t{1} << 32, "an extent");
    set_within(encoded.element_strides[axis], map.element_strides(axis), 1, 8, "an element stride");
    if (!map.has_im2col()) set_within(encoded.box[axis], map.box(axis), 1, 256, "a box extent");
  }
  for (int axis = 0; axis < map.strides_bytes_size(); ++axis) {
    const int64_t stride = map.strides_bytes(axis);
    set_within(encoded.strides_bytes[axis], stride, 0, (int64_t{1} << 40) - 1, "a stride");
    require_multiple_of_16(stride, "a stride");
  }
  if (map.has_im2col()) encode_im2col(encoded, map);

  const int row_bytes =
      (map.has_im2col() ? encoded.channels_per_pixel : encoded.box[0]) * map.element_bytes();
  require_multiple_of_16(row_bytes, "the box's row");
  if (map.swizzle_bytes() != 0 && row_bytes > map.swizzle_bytes()) {
    throw Error(fmt::format("tensor map: a row of {} bytes is wider than its swizzle of {}",
                            row_bytes, map.swizzle_bytes()));
  }
  return encoded;
}

}  // namespace hone::gpu::emulator
