#include "proto/rpc/channel.h"

#include <fmt/core.h>
#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace hone::rpc {
namespace {

std::filesystem::path folder_from(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value == nullptr ? "" : value;
}

std::shared_ptr<grpc::ChannelCredentials> channel_credentials(const Credentials& files) {
  if (files.certificate.empty() != files.key.empty()) {
    throw std::invalid_argument("a client certificate and its key must be given together");
  }
  if (files.ca.empty() && files.certificate.empty() && files.token.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions options;
  if (!files.ca.empty()) options.pem_root_certs = read_secret(files.ca);
  if (!files.certificate.empty()) {
    options.pem_cert_chain = read_secret(files.certificate);
    options.pem_private_key = read_secret(files.key);
  }
  auto tls = grpc::SslCredentials(options);
  if (files.token.empty()) return tls;
  return grpc::CompositeChannelCredentials(tls,
                                           grpc::AccessTokenCredentials(read_secret(files.token)));
}

}  // namespace

std::string default_address() {
  auto folder = folder_from("XDG_RUNTIME_DIR");
  if (folder.empty()) folder = default_database().parent_path();
  return "unix:" + (folder / "hone.sock").string();
}

std::filesystem::path default_database() {
  auto data = folder_from("XDG_DATA_HOME");
  if (data.empty()) data = folder_from("HOME") / ".local/share";
  return data / "hone/hone.db";
}

std::shared_ptr<grpc::Channel> connect(const std::string& address, const Credentials& credentials) {
  keep_grpc_running();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  // A restarted daemon is usually back within a second; gRPC's own backoff grows to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, channel_credentials(credentials), arguments);
}

void keep_grpc_running() {
  static std::once_flag once;
  std::call_once(once, grpc_init);
}

std::string read_secret(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    throw std::invalid_argument(
        fmt::format("cannot read {}: {}", file.string(), std::generic_category().message(errno)));
  }
  std::ostringstream contents;
  contents << stream.rdbuf();
  const std::string text = contents.str();
  constexpr const char* padding = " \t\r\n\xEF\xBB\xBF";
  const size_t first = text.find_first_not_of(padding);
  if (first == std::string::npos) throw std::invalid_argument(file.string() + " is empty");
  return text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

}  // namespace hone::rpc
