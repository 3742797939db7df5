// Getting kernels from a daemon or from a database file.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "hone/v1/service.pb.h"
#include "proto/rpc/channel.h"

namespace hone::client {

// A whole call failed. One problem's failure is a FAILED result instead.
class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}

  // A gRPC status code: 14 (UNAVAILABLE) where no daemon answers.
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

// A Tune call under way. Destroying it cancels whatever has not finished.
class Tuning {
 public:
  virtual ~Tuning() = default;

  // Waits for the next result or progress report. Empty after the last.
  virtual std::optional<v1::TuneResponse> next() = 0;
};

// Any number of threads may share one, and requests may hold any number of problems.
class Client {
 public:
  virtual ~Client() = default;

  // These give one result a problem, in order, each with its code object, ready for a Kernel.
  v1::Result lookup(const v1::Problem& problem, const v1::Device& device);
  v1::Result tune(const v1::Problem& problem, const v1::Device& device);
  std::vector<v1::Result> tune(std::span<const v1::Problem> problems, const v1::Device& device);

  // The service's own calls, with all their options.
  virtual v1::BatchLookupResponse batch_lookup(const v1::BatchLookupRequest& request) = 0;
  virtual std::unique_ptr<Tuning> start_tuning(const v1::TuneRequest& request) = 0;
  virtual v1::ListMissesResponse list_misses(const v1::ListMissesRequest& request) = 0;
  virtual v1::ListDevicesResponse list_devices() = 0;
};

// The connection is made at the first call, and made again if the daemon restarts.
std::unique_ptr<Client> connect(const std::string& address = rpc::default_address(),
                                const rpc::Credentials& credentials = {});

// Over a channel of the caller's own. `name` stands for it in errors.
std::unique_ptr<Client> connect(const std::shared_ptr<grpc::Channel>& channel, std::string name);

// Reads a database with no daemon, and never writes it. It cannot tune.
std::unique_ptr<Client> open_database(const std::filesystem::path& file);

}  // namespace hone::client
