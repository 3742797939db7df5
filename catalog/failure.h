// The one place where exceptions become what a client is told.
#pragma once

#include <stdexcept>
#include <string>

#include "hone/v1/service.pb.h"

namespace hone::catalog {

// For what is declined on purpose.
struct Refusal : std::runtime_error {
  Refusal(v1::Failure::Code code, const std::string& message)
      : std::runtime_error(message), code(code) {}

  v1::Failure::Code code;
};

v1::Failure make_failure(v1::Failure::Code code, const std::string& message);

void set_failure(v1::Result& result, v1::Failure failure);

// Describes the exception that is being handled.
v1::Failure current_failure();

}  // namespace hone::catalog
