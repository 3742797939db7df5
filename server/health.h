// grpc.health.v1.Health, on the threads that serve every other call.
//
// gRPC's own service brings a second pool of threads. Those come to read most requests, and each
// lookup then waits for one more thread to wake.
#pragma once

#include <atomic>

#include "grpc/health/v1/health.grpc.pb.h"

namespace hone::server {

class Health final : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  // It answers NOT_SERVING from here on.
  void announce_stop() { stopping_ = true; }

  grpc::Status Check(grpc::ServerContext* call, const Request* request,
                     Response* response) override;
  grpc::Status Watch(grpc::ServerContext* call, const Request* request,
                     grpc::ServerWriter<Response>* stream) override;

 private:
  [[nodiscard]] Response::ServingStatus status_of(const Request& request) const;

  std::atomic<bool> stopping_ = false;
};

}  // namespace hone::server
