// The gRPC server: its address, TLS, token, limits, health checks and reflection.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/address.h"
#include "server/health.h"
#include "server/server.h"

namespace grpc {
class Server;
class ServerCredentials;
}  // namespace grpc

namespace hone::server {

class Listener {
 public:
  // Checks the options and claims the socket, so that a mistake shows before anything slow starts.
  // An empty `address` serves only `channel()`. Throws std::invalid_argument, as does `start`.
  Listener(std::string address, const Security& security);
  ~Listener();

  void start(grpc::Service& service);
  // Health checks answer NOT_SERVING from here on.
  void announce_stop() { health_.announce_stop(); }
  // Gives open calls a moment to end, then cancels them.
  void stop();

  [[nodiscard]] std::shared_ptr<grpc::Channel> channel() const;
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  std::string address_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::optional<SocketClaim> claim_;
  Health health_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace hone::server
