// The service, as a daemon or inside the calling process.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

namespace grpc {
class Channel;
}

namespace hone::server {

class Backend;

// Paths of files. An address beyond loopback needs `certificate` and `key`, and with them
// `client_ca` or `token`.
struct Security {
  std::filesystem::path certificate, key;
  // Clients must show a certificate that this authority signed.
  std::filesystem::path client_ca;
  // Clients must send this file's contents as a bearer token.
  std::filesystem::path token;
};

struct Options {
  std::filesystem::path database;
  // What to tune on, as `--device` spells it. Empty for nothing: lookups only.
  std::string device = "gpu";
  // Tunes in place of the tuner that `device` would open.
  std::shared_ptr<Backend> backend;
  // Never writes the database, which must exist, and ignores `device`.
  bool read_only = false;
  // Compiler processes; 0 for one a core.
  int compilers = 0;
  // Jobs that may wait. More are refused.
  int queue_limit = 50'000;

  // "unix:PATH" or "HOST:PORT". Empty to serve only `Server::channel()`.
  std::string listen;
  Security security;
  // "HOST:PORT" for Prometheus to scrape. Empty for none.
  std::string metrics_listen;
  // How long running jobs may go on once the server is told to stop.
  std::chrono::seconds drain{20};
};

// Logs through spdlog's default logger, one `event key=value...` a line: start, stop and each job
// at info, failures at warn.
class Server {
 public:
  // Serves once constructed. Throws std::invalid_argument for options that cannot work (an address
  // in use, missing TLS), db::Error, and whatever the tuner throws where there is no device.
  explicit Server(const Options& options);
  // Refuses new work, fails what is queued, lets running jobs finish and stores them.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // To this server, with no socket in between. End its calls before destroying the server.
  [[nodiscard]] std::shared_ptr<grpc::Channel> channel() const;

  // As in the options, with a port of 0 replaced by the one chosen.
  [[nodiscard]] const std::string& address() const;
  [[nodiscard]] const std::string& metrics_address() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Runs a Server until SIGTERM or SIGINT. Call it before the process has any other thread.
void serve(const Options& options);

}  // namespace hone::server
