#include "proto/architecture.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace hone {
namespace {

int nvidia_shared_kib(int sm) {
  if (sm < 80) return 48;
  if (sm == 80 || sm == 87) return 163;
  return sm >= 90 && sm < 120 ? 227 : 99;
}

Architecture nvidia_architecture(int sm) {
  return {.sm = sm,
          .shared_bytes_a_block = nvidia_shared_kib(sm) << 10,
          .max_cluster = sm == 90  ? 16
                         : sm > 90 ? 8
                                   : 1,
          .tensor_maps = sm >= 90};
}

Architecture amd_architecture(std::string_view model) {
  return {.wave_size = model.size() == 3 ? 64 : 32,
          .shared_bytes_a_block = (model == "950" ? 160 : 64) << 10,
          .max_block_z = 1024,
          // HIP counts them in 32 bits.
          .max_threads = UINT32_MAX};
}

}  // namespace

Architecture architecture_named(std::string_view name) {
  const std::string_view processor = processor_of(name);
  const std::string_view model = processor.substr(std::min<size_t>(3, processor.size()));
  int number = 0;
  std::from_chars(model.data(), model.data() + model.size(), number);
  if (number >= 10 && std::all_of(model.begin(), model.end(), absl::ascii_isxdigit)) {
    if (processor.starts_with("gfx")) return amd_architecture(model);
    if (processor.starts_with("sm_")) return nvidia_architecture(number);
  }
  throw std::invalid_argument(
      fmt::format("\"{}\" is not an architecture such as gfx942 or sm_90", name));
}

std::string_view processor_of(std::string_view architecture) {
  return architecture.substr(0, architecture.find(':'));
}

}  // namespace hone
