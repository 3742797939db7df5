// Shared by the two halves of the test double of libamdhip64. The emulator that it runs on is the
// one in the test program that loads it.
#pragma once

#include <cstdlib>
#include <string>
#include <tuple>

namespace hone::hip_double {

// For the parameters whose constness changed between ROCm releases.
template <class Result, class... Parameters>
std::tuple<Parameters...> parameters_of(Result (*)(Parameters...));
template <class Function, size_t index>
using Parameter =
    std::tuple_element_t<index, decltype(parameters_of(static_cast<Function*>(nullptr)))>;

// Settings travel in the environment, because the tuner's workers load the double anew.
inline std::string setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

inline std::string architecture() { return setting("HIP_DOUBLE_ARCHITECTURE"); }

}  // namespace hone::hip_double
