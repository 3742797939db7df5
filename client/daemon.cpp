// The client of a daemon.
#include <fmt/core.h>
#include <grpcpp/channel.h>

#include <algorithm>

#include "client/client.h"
#include "hone/v1/service.grpc.pb.h"

namespace hone::client {
namespace {

// Keeps a reply of code objects and sources well under the service's limit on its size.
constexpr int problems_per_lookup = 256;

struct Connection {
  std::string address;
  std::unique_ptr<v1::Autotuner::Stub> stub;

  void check(const grpc::Status& status) const {
    if (status.ok()) return;
    const bool absent = status.error_code() == grpc::StatusCode::UNAVAILABLE;
    throw Error(status.error_code(),
                fmt::format("{}{}: {}", absent ? "no `hone serve` answers at " : "", address,
                            status.error_message()));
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

 private:
  Request batch_;
  google::protobuf::RepeatedPtrField<v1::Problem> problems_;
  int size_;
  int first_ = 0;
};

class RemoteTuning : public Tuning {
 public:
  RemoteTuning(std::shared_ptr<const Connection> connection, const v1::TuneRequest& request)
      : connection_(std::move(connection)), batches_(request, rpc::max_problems_per_call) {
    start_batch();
  }

  ~RemoteTuning() override {
    if (reader_) context_->TryCancel();
  }

  std::optional<v1::TuneResponse> next() override {
    while (reader_) {
      v1::TuneResponse event;
      if (reader_->Read(&event)) {
        if (event.has_result()) batches_.renumber(*event.mutable_result());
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
  void start_batch() {
    const v1::TuneRequest* batch = batches_.next();
    if (batch != nullptr) reader_ = connection_->stub->Tune(&context_.emplace(), *batch);
  }

  std::shared_ptr<const Connection> connection_;
  Batches<v1::TuneRequest> batches_;
  std::optional<grpc::ClientContext> context_;
  std::unique_ptr<grpc::ClientReader<v1::TuneResponse>> reader_;
};

class DaemonClient : public Client {
 public:
  explicit DaemonClient(Connection connection)
      : connection_(std::make_shared<Connection>(std::move(connection))) {}

  v1::BatchLookupResponse batch_lookup(const v1::BatchLookupRequest& request) override {
    v1::BatchLookupResponse all;
    Batches batches(request, problems_per_lookup);
    while (const v1::BatchLookupRequest* batch = batches.next()) {
      grpc::ClientContext context;
      v1::BatchLookupResponse part;
      connection_->check(connection_->stub->BatchLookup(&context, *batch, &part));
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

  v1::ListDevicesResponse list_devices() override {
    grpc::ClientContext context;
    v1::ListDevicesResponse response;
    connection_->check(connection_->stub->ListDevices(&context, {}, &response));
    return response;
  }

 private:
  std::shared_ptr<const Connection> connection_;
};

}  // namespace

std::unique_ptr<Client> connect(const std::string& address, const rpc::Credentials& credentials) {
  return std::make_unique<DaemonClient>(
      Connection{address, v1::Autotuner::NewStub(rpc::connect(address, credentials))});
}

}  // namespace hone::client
