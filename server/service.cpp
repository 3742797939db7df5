#include "server/service.h"

#include <atomic>
#include <thread>
#include <utility>

#include "catalog/failure.h"
#include "hone/v1/service.grpc.pb.h"
#include "server/listener.h"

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

Gone gone_of(grpc::ServerContextBase* call) {
  return [call] { return call->IsCancelled(); };
}

// Lookup runs on the threads that read the sockets, which saves waking another for a few
// microseconds' work. Every other call has a thread to itself.
class Autotuner final : public v1::Autotuner::WithCallbackMethod_Lookup<v1::Autotuner::Service> {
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

  grpc::ServerUnaryReactor* Lookup(grpc::CallbackServerContext* call,
                                   const v1::LookupRequest* request, v1::Result* result) override {
    grpc::ServerUnaryReactor* reactor = call->DefaultReactor();
    bool waiting = false;
    const grpc::Status status = guarded([&] {
      if (Remainder rest = lookup(context_, *request, *result)) {
        finish_later(std::move(rest), call, reactor);
        waiting = true;
      }
    });
    if (!waiting) reactor->Finish(status);
    return reactor;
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
  // The server outlives every call that is not finished, and the thread uses nothing after that.
  void finish_later(Remainder rest, grpc::ServerContextBase* call,
                    grpc::ServerUnaryReactor* reactor) {
    if (waiting_lookups_ >= kMaxCalls) {
      throw catalog::Refusal(v1::Failure::RESOURCE_EXHAUSTED,
                             "too many lookups are waiting for a guess");
    }
    std::thread([this, rest = std::move(rest), call, reactor] {
      ++waiting_lookups_;
      const grpc::Status status = guarded([&] { rest(gone_of(call)); });
      --waiting_lookups_;
      reactor->Finish(status);
    }).detach();
  }

  Context context_;
  std::atomic<int> waiting_lookups_ = 0;
};

}  // namespace

std::shared_ptr<grpc::Service> make_service(const Context& context) {
  return std::make_shared<Autotuner>(context);
}

}  // namespace hone::server
