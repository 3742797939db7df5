#pragma once

#include <memory>

#include "server/calls.h"

namespace grpc {
class Service;
}

namespace hone::server {

// hone.v1.Autotuner, for a grpc::ServerBuilder.
std::shared_ptr<grpc::Service> make_service(const Context& context);

}  // namespace hone::server
