// Reaching a daemon: where it listens by default, and the channel to it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace grpc {
class Channel;
}

namespace hone::rpc {

// The most that one call may carry. A client with more problems makes several calls.
inline constexpr int kMaxProblemsPerCall = 10'000;
inline constexpr int kMaxRequestBytes = 16 << 20;
inline constexpr int kMaxReplyBytes = 256 << 20;

// unix:$XDG_RUNTIME_DIR/hone.sock or, without that folder, a socket beside the default database.
std::string default_address();

// $XDG_DATA_HOME/hone/hone.db, where that defaults to ~/.local/share.
std::filesystem::path default_database();

// Paths of files. With none, the channel is plain; with any, it is TLS.
struct Credentials {
  // Signs the server's certificate. Defaults to the system's roots.
  std::filesystem::path ca;
  std::filesystem::path certificate, key;
  std::filesystem::path token;
};

// Connects at the first call. Throws std::invalid_argument for a file that cannot be read.
std::shared_ptr<grpc::Channel> connect(const std::string& address,
                                       const Credentials& credentials = {});

// gRPC otherwise shuts down with its last channel or server, which takes ten seconds if a message
// ever filled a socket's buffer.
void keep_grpc_running();

// A key, certificate or token, without the white space and byte-order mark that editors leave
// around it. Throws std::invalid_argument if the file is unreadable or empty.
std::string read_secret(const std::filesystem::path& file);

}  // namespace hone::rpc
