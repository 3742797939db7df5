#include "server/service.h"

#include <utility>

#include "catalog/failure.h"
#include "hone/v1/service.grpc.pb.h"

namespace hone::server {
namespace {

// A status travels in a header, and a client drops one of more than a few kilobytes.
constexpr size_t kMaxStatusBytes = 2000;

template <typename Body>
grpc::Status guarded(const Body& body) {
  try {
    body();
    return grpc::Status::OK;
  } catch (const std::exception&) {
    const v1::Failure failure = catalog::current_failure();
    return {static_cast<grpc::StatusCode>(failure.code()),
            failure.message().substr(0, kMaxStatusBytes)};
  }
}

Gone gone_of(grpc::ServerContext* call) {
  return [call] { return call->IsCancelled(); };
}

// Not gRPC's callback API, though that is a few microseconds quicker: after an idle second its
// threads sleep for 100 ms, and every call that arrives meanwhile waits.
class Autotuner final : public v1::Autotuner::Service {
 public:
  explicit Autotuner(const Context& context) : context_(context) {}

  grpc::Status Tune(grpc::ServerContext* call, const v1::TuneRequest* request,
                    grpc::ServerWriter<v1::TuneResponse>* stream) override {
    return guarded([&] {
      tune(context_, *request, gone_of(call), [&](const v1::TuneResponse& response) {
        if (!stream->Write(response))
          throw catalog::Refusal(v1::Failure::CANCELLED, "the client has gone");
      });
    });
  }

  grpc::Status Lookup(grpc::ServerContext* call, const v1::LookupRequest* request,
                      v1::Result* result) override {
    return guarded([&] { lookup(context_, *request, gone_of(call), *result); });
  }

  grpc::Status BatchLookup(grpc::ServerContext* call, const v1::BatchLookupRequest* request,
                           v1::BatchLookupResponse* response) override {
    return guarded([&] { lookup(context_, *request, gone_of(call), *response); });
  }

  grpc::Status GetBlob(grpc::ServerContext* /*call*/, const v1::GetBlobRequest* request,
                       v1::Blob* blob) override {
    std::optional<std::string> data;
    grpc::Status status = guarded([&] { data = context_.store.read().blob(request->digest()); });
    if (!status.ok()) return status;
    if (!data) return {grpc::NOT_FOUND, "no such digest: its record may have been replaced"};
    blob->set_data(std::move(*data));
    return status;
  }

  grpc::Status ListMisses(grpc::ServerContext* /*call*/, const v1::ListMissesRequest* request,
                          v1::ListMissesResponse* response) override {
    return guarded([&] {
      if (context_.misses != nullptr) context_.misses->flush();
      db::Reader reader = context_.store.read(db::Store::Length::extended);
      *response = context_.kinds.misses(request->target(), reader);
    });
  }

  grpc::Status ListDevices(grpc::ServerContext* /*call*/, const v1::ListDevicesRequest* /*request*/,
                           v1::ListDevicesResponse* response) override {
    return guarded([&] {
      db::Reader reader = context_.store.read();
      *response = context_.kinds.all(reader);
    });
  }

 private:
  Context context_;
};

}  // namespace

std::shared_ptr<grpc::Service> make_service(const Context& context) {
  return std::make_shared<Autotuner>(context);
}

}  // namespace hone::server
