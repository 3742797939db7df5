#include "server/address.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace hone::server {
namespace {

constexpr size_t kMaxSocketPath = sizeof(sockaddr_un::sun_path) - 1;

[[noreturn]] void cannot_listen(const std::string& where, const std::string& reason) {
  throw std::invalid_argument(fmt::format("cannot listen on {}: {}", where, reason));
}

int open_lock_file(const std::filesystem::path& socket) {
  // If this fails, opening says why.
  std::error_code ignored;
  std::filesystem::create_directories(socket.parent_path(), ignored);
  const int file = open((socket.string() + ".lock").c_str(),
                        O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  if (file < 0) cannot_listen(socket, std::generic_category().message(errno));
  return file;
}

}  // namespace

Address::Address(const std::string& text) {
  if (text.starts_with("unix:")) {
    socket = text.substr(text.starts_with("unix:///") ? 7 : 5);
    if (socket.empty() || socket.native().size() > kMaxSocketPath) {
      cannot_listen(text, fmt::format("a socket's path takes 1 to {} bytes", kMaxSocketPath));
    }
    return;
  }
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 || text.starts_with("unix-abstract:") ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    cannot_listen(text, "an address is unix:PATH or HOST:PORT");
  }
  host = text.substr(0, colon);
}

bool Address::local() const {
  in_addr ip{};
  return !socket.empty() || absl::EqualsIgnoreCase(host, "localhost") || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET);
}

SocketClaim::SocketClaim(const std::filesystem::path& socket)
    : lock_(open_lock_file(socket), "opening a lock") {
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    cannot_listen(socket, "another daemon is already serving there");
  }
  const auto there = std::filesystem::symlink_status(socket);
  if (!exists(there)) return;
  if (!is_socket(there)) cannot_listen(socket, "that file exists and is not a socket");

  sockaddr_un address{.sun_family = AF_UNIX};
  socket.native().copy(address.sun_path, kMaxSocketPath);
  const tuner::Descriptor probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                "making a socket");
  if (connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
      errno != ECONNREFUSED) {
    cannot_listen(socket, "another program is using that socket");
  }
}

}  // namespace hone::server
