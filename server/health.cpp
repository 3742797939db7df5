#include "server/health.h"

#include <thread>

#include "hone/v1/service.grpc.pb.h"
#include "server/results.h"

namespace hone::server {

grpc::Status Health::Check(grpc::ServerContext* /*call*/, const Request* request,
                           Response* response) {
  response->set_status(status_of(*request));
  if (response->status() == Response::SERVICE_UNKNOWN) return {grpc::NOT_FOUND, "no such service"};
  return grpc::Status::OK;
}

// It never ends of itself, since a client would at once begin another.
grpc::Status Health::Watch(grpc::ServerContext* call, const Request* request,
                           grpc::ServerWriter<Response>* stream) {
  Response sent;
  while (!call->IsCancelled()) {
    if (const auto status = status_of(*request); status != sent.status()) {
      sent.set_status(status);
      stream->Write(sent);
    }
    std::this_thread::sleep_for(kPollInterval);
  }
  return grpc::Status::CANCELLED;
}

Health::Response::ServingStatus Health::status_of(const Request& request) const {
  if (!request.service().empty() && request.service() != v1::Autotuner::service_full_name()) {
    return Response::SERVICE_UNKNOWN;
  }
  return stopping_ ? Response::NOT_SERVING : Response::SERVING;
}

}  // namespace hone::server
