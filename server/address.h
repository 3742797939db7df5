// Where a daemon may listen, and its sole claim on a unix socket.
#pragma once

#include <filesystem>
#include <string>

#include "tuner/workers/descriptor.h"

namespace hone::server {

struct Address {
  // Takes "unix:PATH" or "HOST:PORT". Throws std::invalid_argument.
  explicit Address(const std::string& text);

  // Whether only this machine can reach it.
  [[nodiscard]] bool local() const;

  // One or the other.
  std::filesystem::path socket;
  std::string host;
};

// gRPC would delete whatever socket is in its way, a running daemon's too.
class SocketClaim {
 public:
  // Throws std::invalid_argument if the path is in use. What a dead daemon left is not.
  explicit SocketClaim(const std::filesystem::path& socket);

 private:
  tuner::Descriptor lock_;
};

}  // namespace hone::server
