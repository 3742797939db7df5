// The service's calls as tests and benchmarks make them.
#pragma once

#include <grpcpp/client_context.h>

#include <functional>
#include <optional>

#include "grpc/health/v1/health.grpc.pb.h"
#include "hone/v1/service.grpc.pb.h"

namespace hone::samples {

// For the sample problems from `first` on.
v1::TuneRequest tuning(int first, int count = 1);
v1::LookupRequest lookup_of(int index, v1::OnMiss on_miss = v1::REPORT);

// A Tune call in progress. Destroying it cancels it.
class TuneStream {
 public:
  TuneStream(v1::Autotuner::Stub& stub, const v1::TuneRequest& request,
             std::chrono::milliseconds deadline);
  ~TuneStream();

  // Nothing once the call has ended.
  std::optional<v1::Result> next();
  // By the first, the jobs are queued.
  v1::Progress next_progress();
  // In the order of the problems.
  std::vector<v1::Result> rest();
  void cancel() { call_.TryCancel(); }

  grpc::Status status;

 private:
  std::optional<v1::TuneResponse> read();

  grpc::ClientContext call_;
  std::unique_ptr<grpc::ClientReader<v1::TuneResponse>> reader_;
};

// Each call leaves its outcome in `status`.
class Client {
 public:
  explicit Client(const std::shared_ptr<grpc::Channel>& channel);

  template <typename Request, typename Reply>
  Reply call(grpc::Status (v1::Autotuner::Stub::*method)(grpc::ClientContext*, const Request&,
                                                         Reply*),
             const Request& request) {
    grpc::ClientContext context;
    Reply reply;
    status = (*stub_.*method)(&context, request, &reply);
    return reply;
  }

  v1::Result lookup(const v1::LookupRequest& request);
  v1::BatchLookupResponse lookup(const v1::BatchLookupRequest& request);
  std::vector<v1::Result> tune(const v1::TuneRequest& request);
  TuneStream start(const v1::TuneRequest& request,
                   std::chrono::milliseconds deadline = std::chrono::minutes(2));

  // By the standard health check.
  bool serving();

  grpc::Status status;

 private:
  std::unique_ptr<v1::Autotuner::Stub> stub_;
  std::unique_ptr<grpc::health::v1::Health::Stub> health_;
};

// Polls for up to a minute.
bool eventually(const std::function<bool()>& holds);

// Throws unless a daemon answers there within a minute.
Client await_daemon(const std::string& address);

}  // namespace hone::samples
