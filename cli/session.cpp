#include "cli/session.h"

#include <fmt/format.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <unistd.h>

#include <algorithm>

#include "cli/output.h"
#include "hone/v1/service.grpc.pb.h"
#include "server/server.h"
#include "tuner/tuner.h"

namespace hone::cli {
namespace {

std::unique_ptr<server::Server> start_server(const ServiceOptions& options, Session::Need need) {
  using Need = Session::Need;
  const bool shipped = exists(options.database) && access(options.database.c_str(), W_OK) != 0;
  server::Options wanted{
      .database = options.database,
      .device = need == Need::kDatabase ? "" : options.device_or_gpu(),
      .read_only = need == Need::kReadOnly || (shipped && need != Need::kDevice),
      .compilers = options.compilers,
  };
  try {
    return std::make_unique<server::Server>(wanted);
  } catch (const tuner::Unavailable&) {
    if (need != Need::kDeviceIfAny || !options.device.empty()) throw;
  }
  wanted.device.clear();
  return std::make_unique<server::Server>(wanted);
}

// Replies that carry code or candidates are large, so fewer problems go in a call.
size_t lookups_per_call(const v1::Include& include) {
  constexpr size_t kWithLargeParts = 100;
  return include.ByteSizeLong() == 0 ? rpc::max_problems_per_call : kWithLargeParts;
}

template <typename Request>
void set_problems(Request& request, std::span<const formats::Entry> entries, size_t most) {
  request.clear_problems();
  for (const auto& entry : entries.first(std::min(most, entries.size()))) {
    *request.add_problems() = entry.labelled();
  }
}

}  // namespace

struct Session::Connection {
  std::string address;
  std::unique_ptr<server::Server> server;
  std::unique_ptr<v1::Autotuner::Stub> stub;

  void check(const grpc::Status& status) const {
    const std::string& message = status.error_message();
    switch (status.error_code()) {
      case grpc::OK:
        return;
      case grpc::UNAVAILABLE:
      case grpc::UNIMPLEMENTED:
        throw CommandError(kUnavailable,
                           fmt::format("no daemon answers at {}: {}", address, message));
      case grpc::UNAUTHENTICATED:
      case grpc::PERMISSION_DENIED:
      case grpc::FAILED_PRECONDITION:
        throw CommandError(kUnavailable, message);
      case grpc::INVALID_ARGUMENT:
      case grpc::DATA_LOSS:
        throw CommandError(kBadInput, message);
      default:
        throw CommandError(kFailed, message);
    }
  }
};

Session::Session(const ServiceOptions& options, Need need)
    : connection_(std::make_unique<Connection>()) {
  if (!options.device_name.empty()) target_.set_device_name(options.device_name);
  target_.set_timing_mode(options.all_warm ? v1::ALL_WARM : v1::COLD_WEIGHTS);
  Connection& c = *connection_;
  if (!options.server.empty()) {
    c.address = options.server == "default" ? rpc::default_address() : options.server;
    c.stub = v1::Autotuner::NewStub(rpc::connect(c.address, options.credentials));
    return;
  }
  c.server = start_server(options, need);
  c.stub = v1::Autotuner::NewStub(c.server->channel());
  if (options.device != "auto") return;
  const v1::ListDevicesResponse listed = devices();
  for (const auto& kind : listed.kinds()) {
    if (kind.count() > 0) notice_if_emulated(options.device, kind.device());
  }
}

Session::~Session() = default;

void Session::tune(v1::TuneRequest request, std::span<const formats::Entry> entries,
                   const std::function<void(const v1::Result&)>& on_result,
                   const std::function<void(const v1::Progress&)>& on_progress) {
  int earlier_results = 0;
  for (size_t first = 0; first < entries.size(); first += rpc::max_problems_per_call) {
    set_problems(request, entries.subspan(first), rpc::max_problems_per_call);
    const auto later = static_cast<int>(entries.size() - first) - request.problems_size();
    grpc::ClientContext context;
    const auto stream = connection_->stub->Tune(&context, request);
    int results = 0;
    for (v1::TuneResponse response; stream->Read(&response);) {
      if (response.has_result()) {
        ++results;
        response.mutable_result()->set_index(static_cast<int>(first) + response.result().index());
        on_result(response.result());
        continue;
      }
      v1::Progress& progress = *response.mutable_progress();
      progress.set_results_sent(earlier_results + progress.results_sent());
      progress.set_results_total(earlier_results + progress.results_total() + later);
      if (later > 0) progress.clear_eta_seconds();
      on_progress(progress);
    }
    connection_->check(stream->Finish());
    earlier_results += results;
  }
}

void Session::lookup(v1::BatchLookupRequest request, std::span<const formats::Entry> entries,
                     const std::function<void(const v1::Result&)>& on_result) {
  const size_t step = lookups_per_call(request.include());
  for (size_t first = 0; first < entries.size(); first += step) {
    set_problems(request, entries.subspan(first), step);
    grpc::ClientContext context;
    v1::BatchLookupResponse response;
    connection_->check(connection_->stub->BatchLookup(&context, request, &response));
    for (v1::Result& result : *response.mutable_results()) {
      result.set_index(static_cast<int>(first) + result.index());
      on_result(result);
    }
  }
}

v1::ListMissesResponse Session::misses() {
  grpc::ClientContext context;
  v1::ListMissesRequest request;
  *request.mutable_target() = target_;
  v1::ListMissesResponse response;
  connection_->check(connection_->stub->ListMisses(&context, request, &response));
  return response;
}

v1::ListDevicesResponse Session::devices() {
  grpc::ClientContext context;
  v1::ListDevicesResponse response;
  connection_->check(connection_->stub->ListDevices(&context, {}, &response));
  return response;
}

void notice_if_emulated(const std::string& selector, const v1::Device& device) {
  if (selector == "auto" && device.vendor() == v1::Device::EMULATOR) {
    notice("no GPU found: using the CPU emulator, whose times say nothing of a GPU's");
  }
}

}  // namespace hone::cli
