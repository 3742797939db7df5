// Between a user's arrays and tensors as they lie in device memory.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/tensors.h"
#include "tuner/tuner.h"

namespace hone::tuner {

// Throws std::invalid_argument if the tensor's array is missing or of another size.
std::string pack_tensor(const Tensor& tensor, const HostInputs& inputs);

std::vector<float> unpack_tensor(const Tensor& tensor, std::string_view bytes);

}  // namespace hone::tuner
