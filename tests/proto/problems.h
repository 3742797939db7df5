#pragma once

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "hone/v1/problem.pb.h"

namespace hone {

// Takes JSON with single quotes, which reads better in C++.
inline v1::Problem problem_from(std::string json) {
  std::replace(json.begin(), json.end(), '\'', '"');
  v1::Problem problem;
  const auto status = google::protobuf::util::JsonStringToMessage(json, &problem);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return problem;
}

}  // namespace hone
