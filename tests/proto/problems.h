#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "hone/v1/problem.pb.h"
#include "proto/json.h"

namespace hone {

// Takes JSON with single quotes, which reads better in C++.
inline v1::Problem problem_from(std::string json) {
  std::replace(json.begin(), json.end(), '\'', '"');
  return from_json<v1::Problem>(json);
}

}  // namespace hone
