#include "server/listener.h"

#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <openssl/crypto.h>
#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "proto/digest.h"
#include "proto/rpc/channel.h"

namespace hone::server {
namespace {

constexpr int kMaxCalls = 1024;

class TokenCheck : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(const std::string& token) : expected_(digest("Bearer " + token)) {
    if (!std::all_of(token.begin(), token.end(), [](char c) { return c > ' ' && c <= '~'; })) {
      throw std::invalid_argument("the token must be one word of printable ASCII");
    }
  }

  [[nodiscard]] bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& headers, grpc::AuthContext* /*context*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    const auto header = [&](const char* name) {
      const auto found = headers.find(name);
      return found == headers.end() ? std::string_view()
                                    : std::string_view(found->second.data(), found->second.size());
    };
    // Probes carry no secrets, and learn none.
    if (header(":path") == "/grpc.health.v1.Health/Check") return grpc::Status::OK;
    // Digests have one length, so the time taken says nothing of the token's.
    const std::string given = digest(header("authorization"));
    if (CRYPTO_memcmp(given.data(), expected_.data(), given.size()) == 0) return grpc::Status::OK;
    return {grpc::UNAUTHENTICATED, "the token is missing or wrong"};
  }

 private:
  std::string expected_;
};

std::shared_ptr<grpc::ServerCredentials> server_credentials(const Address& address,
                                                            const Security& files) {
  const bool tls = !files.certificate.empty();
  const bool checks_clients = !files.client_ca.empty() || !files.token.empty();
  if (tls == files.key.empty()) {
    throw std::invalid_argument("a TLS certificate and its key must be given together");
  }
  if (!address.local() && !(tls && checks_clients)) {
    throw std::invalid_argument(
        address.host +
        " is beyond loopback, and Hone hands out executable code: it needs a TLS certificate and "
        "key, and with them a client CA or a token");
  }
  if (!tls) {
    if (checks_clients) throw std::invalid_argument("a client CA or a token needs TLS");
    return grpc::InsecureServerCredentials();
  }

  grpc::SslServerCredentialsOptions options(GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  options.pem_key_cert_pairs.push_back(
      {rpc::read_secret(files.key), rpc::read_secret(files.certificate)});
  if (!files.client_ca.empty()) {
    options.pem_root_certs = rpc::read_secret(files.client_ca);
    options.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  auto credentials = grpc::SslServerCredentials(options);
  if (!files.token.empty()) {
    credentials->SetAuthMetadataProcessor(
        std::make_shared<TokenCheck>(rpc::read_secret(files.token)));
  }
  return credentials;
}

void set_limits(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(rpc::kMaxRequestBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxCalls));
  // With the default of two, concurrent calls would each start and end a thread.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  // Otherwise a second daemon would silently take half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Finds clients whose machine went away, so that their jobs are cancelled.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
}

}  // namespace

Listener::Listener(std::string address, const Security& security) : address_(std::move(address)) {
  if (address_.empty()) return;
  rpc::keep_grpc_running();
  const Address parsed(address_);
  credentials_ = server_credentials(parsed, security);
  if (!parsed.socket.empty()) claim_.emplace(parsed.socket);
}

Listener::~Listener() = default;

void Listener::start(grpc::Service& service) {
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  set_limits(builder);
  builder.RegisterService(&service);
  builder.RegisterService(&health_);
  int port = 0;
  if (credentials_) builder.AddListeningPort(address_, credentials_, &port);

  // A socket is private from its first moment only if it is made so.
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  server_ = builder.BuildAndStart();
  umask(mask);
  if (!server_) {
    throw std::invalid_argument(
        fmt::format("cannot listen on {}: it is in use or is not this machine's, or the TLS files "
                    "are not PEM or do not belong together",
                    address_));
  }
  if (credentials_ && !claim_) address_ = fmt::format("{}:{}", Address(address_).host, port);
}

void Listener::stop() {
  server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
  server_.reset();
}

std::shared_ptr<grpc::Channel> Listener::channel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(rpc::kMaxReplyBytes);
  return server_->InProcessChannel(arguments);
}

}  // namespace hone::server
