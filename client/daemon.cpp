// The client of a daemon.
#include <fmt/core.h>
#include <grpcpp/channel.h>

#include <algorithm>

#include "client/client.h"
#include "hone/v1/service.grpc.pb.h"

namespace hone::client {
namespace {

// Keeps a reply of code objects and sources well under the service's limit on its size.
constexpr int kProblemsPerLookup = 256;

struct Connection {
  std::string address;
  std::unique_ptr<v1::Autotuner::Stub> stub;

  void check(const grpc::Status& status) const {
    if (status.ok()) return;
    const grpc::StatusCode code = status.error_code();
    if (code != grpc::UNAVAILABLE && code != grpc::UNIMPLEMENTED) {
      throw Error(code, status.error_message());
    }
    throw Error(grpc::UNAVAILABLE,
                fmt::format("no `hone serve` answers at {}: {}", address, status.error_message()));
  }

  template <class Method, class Request, class Response>
  void call(Method method, const Request& request, Response& response) const {
    grpc::ClientContext context;
    check((*stub.*method)(&context, request, &response));
  }
};

// One request, as the calls that the service's limits allow.
template <class Request>
class Batches {
 public:
  Batches(Request request, int size) : batch_(std::move(request)), size_(size) {
    problems_.Swap(batch_.mutable_problems());
  }

  // Null after the last.
  const Request* next() {
    first_ += batch_.problems_size();
    const int end = std::min(first_ + size_, problems_.size());
    batch_.mutable_problems()->Assign(problems_.begin() + first_, problems_.begin() + end);
    return first_ < end ? &batch_ : nullptr;
  }

  // From an index in the current batch to one in the request.
  void renumber(v1::Result& result) const { result.set_index(first_ + result.index()); }

  // The problems after the current batch.
  [[nodiscard]] int later() const { return problems_.size() - first_ - batch_.problems_size(); }

 private:
  Request batch_;
  google::protobuf::RepeatedPtrField<v1::Problem> problems_;
  int size_;
  int first_ = 0;
};

class RemoteTuning : public Tuning {
 public:
  RemoteTuning(std::shared_ptr<const Connection> connection, const v1::TuneRequest& request)
      : connection_(std::move(connection)), batches_(request, rpc::kMaxProblemsPerCall) {
    start_batch();
  }

  ~RemoteTuning() override {
    if (reader_) context_->TryCancel();
  }

  std::optional<v1::TuneResponse> next() override {
    while (reader_) {
      v1::TuneResponse event;
      if (reader_->Read(&event)) {
        if (event.has_progress()) widen(*event.mutable_progress());
        if (event.has_result()) {
          batches_.renumber(*event.mutable_result());
          ++results_;
        }
        return event;
      }
      const grpc::Status status = reader_->Finish();
      reader_.reset();
      connection_->check(status);
      start_batch();
    }
    return std::nullopt;
  }

 private:
  // From the current batch to the whole request.
  void widen(v1::Progress& progress) const {
    progress.set_results_sent(earlier_results_ + progress.results_sent());
    progress.set_results_total(earlier_results_ + progress.results_total() + batches_.later());
    if (batches_.later() > 0) progress.clear_eta_seconds();
  }

  void start_batch() {
    earlier_results_ = results_;
    const v1::TuneRequest* batch = batches_.next();
    if (batch != nullptr) reader_ = connection_->stub->Tune(&context_.emplace(), *batch);
  }

  std::shared_ptr<const Connection> connection_;
  Batches<v1::TuneRequest> batches_;
  std::optional<grpc::ClientContext> context_;
  std::unique_ptr<grpc::ClientReader<v1::TuneResponse>> reader_;
  int results_ = 0, earlier_results_ = 0;
};

class DaemonClient : public Client {
 public:
  explicit DaemonClient(Connection connection)
      : connection_(std::make_shared<Connection>(std::move(connection))) {}

  v1::BatchLookupResponse batch_lookup(const v1::BatchLookupRequest& request) override {
    v1::BatchLookupResponse all;
    Batches batches(request, kProblemsPerLookup);
    while (const v1::BatchLookupRequest* batch = batches.next()) {
      v1::BatchLookupResponse part;
      connection_->call(&v1::Autotuner::Stub::BatchLookup, *batch, part);
      for (v1::Result& result : *part.mutable_results()) {
        batches.renumber(result);
        all.add_results()->Swap(&result);
      }
    }
    return all;
  }

  std::unique_ptr<Tuning> start_tuning(const v1::TuneRequest& request) override {
    return std::make_unique<RemoteTuning>(connection_, request);
  }

  v1::ListMissesResponse list_misses(const v1::ListMissesRequest& request) override {
    v1::ListMissesResponse response;
    connection_->call(&v1::Autotuner::Stub::ListMisses, request, response);
    return response;
  }

  v1::ListDevicesResponse list_devices() override {
    v1::ListDevicesResponse response;
    connection_->call(&v1::Autotuner::Stub::ListDevices, v1::ListDevicesRequest(), response);
    return response;
  }

 private:
  std::shared_ptr<const Connection> connection_;
};

}  // namespace

std::unique_ptr<Client> connect(const std::string& address, const rpc::Credentials& credentials) {
  return connect(rpc::connect(address, credentials), address);
}

std::unique_ptr<Client> connect(const std::shared_ptr<grpc::Channel>& channel, std::string name) {
  return std::make_unique<DaemonClient>(
      Connection{std::move(name), v1::Autotuner::NewStub(channel)});
}

}  // namespace hone::client
