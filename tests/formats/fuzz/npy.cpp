#include "formats/npy.h"

#include <cstdlib>
#include <stdexcept>

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    const hone::formats::Array array = hone::formats::parse_npy({data, size});
    size_t elements = 1;
    for (const int64_t extent : array.shape) elements *= extent;
    if (array.reals.size() + array.integers.size() != elements) std::abort();
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
