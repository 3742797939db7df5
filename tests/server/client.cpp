#include "tests/server/client.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <thread>

#include "proto/rpc/channel.h"
#include "tests/db/samples.h"

namespace hone::samples {

v1::TuneRequest tuning(int first, int count) {
  v1::TuneRequest request;
  for (int index = first; index < first + count; ++index) *request.add_problems() = problem(index);
  return request;
}

v1::LookupRequest lookup_of(int index, v1::OnMiss on_miss) {
  v1::LookupRequest request;
  *request.mutable_problem() = problem(index);
  request.set_on_miss(on_miss);
  return request;
}

TuneStream::TuneStream(v1::Autotuner::Stub& stub, const v1::TuneRequest& request,
                       std::chrono::milliseconds deadline) {
  call_.set_deadline(std::chrono::system_clock::now() + deadline);
  reader_ = stub.Tune(&call_, request);
}

TuneStream::~TuneStream() {
  cancel();
  rest();
}

std::optional<v1::TuneResponse> TuneStream::read() {
  v1::TuneResponse response;
  if (!reader_) return std::nullopt;
  if (reader_->Read(&response)) return response;
  status = reader_->Finish();
  reader_.reset();
  return std::nullopt;
}

std::optional<v1::Result> TuneStream::next() {
  while (const auto response = read()) {
    if (response->has_result()) return response->result();
  }
  return std::nullopt;
}

v1::Progress TuneStream::next_progress() {
  while (const auto response = read()) {
    if (response->has_progress()) return response->progress();
  }
  return {};
}

std::vector<v1::Result> TuneStream::rest() {
  std::vector<v1::Result> results;
  while (auto result = next()) results.push_back(std::move(*result));
  std::sort(results.begin(), results.end(),
            [](const auto& a, const auto& b) { return a.index() < b.index(); });
  return results;
}

Client::Client(const std::shared_ptr<grpc::Channel>& channel)
    : stub_(v1::Autotuner::NewStub(channel)), health_(grpc::health::v1::Health::NewStub(channel)) {}

v1::Result Client::lookup(const v1::LookupRequest& request) {
  return call(&v1::Autotuner::Stub::Lookup, request);
}

v1::BatchLookupResponse Client::lookup(const v1::BatchLookupRequest& request) {
  return call(&v1::Autotuner::Stub::BatchLookup, request);
}

std::vector<v1::Result> Client::tune(const v1::TuneRequest& request) {
  TuneStream stream = start(request);
  auto results = stream.rest();
  status = stream.status;
  return results;
}

TuneStream Client::start(const v1::TuneRequest& request, std::chrono::milliseconds deadline) {
  return {*stub_, request, deadline};
}

bool Client::serving() {
  grpc::ClientContext context;
  grpc::health::v1::HealthCheckResponse reply;
  status = health_->Check(&context, {}, &reply);
  return status.ok() && reply.status() == grpc::health::v1::HealthCheckResponse::SERVING;
}

bool eventually(const std::function<bool()>& holds) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  return true;
}

Client await_daemon(const std::string& address) {
  // A new channel each time, because one that has failed backs off.
  std::optional<Client> client;
  if (eventually([&] { return client.emplace(rpc::connect(address)).serving(); })) {
    return std::move(*client);
  }
  throw std::runtime_error("no daemon answers on " + address);
}

}  // namespace hone::samples
