#include "tuner/host_arrays.h"

#include <fmt/format.h>

#include "tuner/runner/workbench.h"

namespace hone::tuner {
namespace {

int64_t offset_of(const Tensor& tensor, int64_t logical_index) {
  int64_t offset = 0;
  for (size_t d = tensor.extents.size(); d-- > 0;) {
    offset += logical_index % tensor.extents[d] * tensor.strides[d];
    logical_index /= tensor.extents[d];
  }
  return offset;
}

void require_elements(const Tensor& tensor, int64_t given) {
  if (given == tensor.elements()) return;
  throw std::invalid_argument(
      fmt::format("{} takes {} values, not {}", tensor.role, tensor.elements(), given));
}

}  // namespace

std::string pack_tensor(const Tensor& tensor, const HostInputs& inputs) {
  if (tensor.role == "positions") {
    require_elements(tensor, std::ssize(inputs.positions));
    const auto* first = reinterpret_cast<const char*>(inputs.positions.data());
    return {first, first + tensor.span_bytes()};
  }
  const auto found = inputs.tensors.find(tensor.role);
  if (found == inputs.tensors.end()) throw std::invalid_argument(tensor.role + " is missing");
  const std::vector<float>& values = found->second;
  require_elements(tensor, std::ssize(values));
  std::string bytes(tensor.span_bytes(), '\0');
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    device::store(bytes.data(), offset_of(tensor, i), device_type(tensor.type), values[i]);
  }
  return bytes;
}

std::vector<float> unpack_tensor(const Tensor& tensor, std::string_view bytes) {
  std::vector<float> values(tensor.elements());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = device::load(bytes.data(), offset_of(tensor, i), device_type(tensor.type));
  }
  return values;
}

}  // namespace hone::tuner
