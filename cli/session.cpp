#include "cli/session.h"

#include <unistd.h>

#include <algorithm>

#include "cli/output.h"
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

template <typename Request>
void set_problems(Request& request, std::span<const formats::Entry> entries) {
  request.clear_problems();
  for (const auto& entry : entries) *request.add_problems() = entry.labelled();
}

}  // namespace

Session::Session(const ServiceOptions& options, Need need) {
  if (!options.device_name.empty()) target_.set_device_name(options.device_name);
  target_.set_timing_mode(options.all_warm ? v1::ALL_WARM : v1::COLD_WEIGHTS);
  if (!options.server.empty()) {
    client_ = client::connect(options.server == "default" ? rpc::default_address() : options.server,
                              options.credentials);
    return;
  }
  server_ = start_server(options, need);
  client_ = client::connect(server_->channel(), "this process");
  if (options.device != "auto") return;
  const v1::ListDevicesResponse listed = devices();
  for (const auto& kind : listed.kinds()) {
    if (kind.count() > 0) notice_if_emulated(options.device, kind.device());
  }
}

void Session::tune(v1::TuneRequest request, std::span<const formats::Entry> entries,
                   const std::function<void(const v1::Result&)>& on_result,
                   const std::function<void(const v1::Progress&)>& on_progress) {
  set_problems(request, entries);
  const auto tuning = client_->start_tuning(request);
  while (const auto event = tuning->next()) {
    event->has_result() ? on_result(event->result()) : on_progress(event->progress());
  }
}

void Session::lookup(v1::BatchLookupRequest request, std::span<const formats::Entry> entries,
                     const std::function<void(const v1::Result&)>& on_result) {
  // So that few code objects are held at a time.
  constexpr size_t kStep = 256;
  for (size_t first = 0; first < entries.size(); first += kStep) {
    set_problems(request, entries.subspan(first, std::min(kStep, entries.size() - first)));
    v1::BatchLookupResponse response = client_->batch_lookup(request);
    for (v1::Result& result : *response.mutable_results()) {
      result.set_index(static_cast<int>(first) + result.index());
      on_result(result);
    }
  }
}

v1::ListMissesResponse Session::misses() {
  v1::ListMissesRequest request;
  *request.mutable_target() = target_;
  return client_->list_misses(request);
}

void notice_if_emulated(const std::string& selector, const v1::Device& device) {
  if (selector == "auto" && device.vendor() == v1::Device::EMULATOR) {
    notice("no GPU found: using the CPU emulator, whose times say nothing of a GPU's");
  }
}

}  // namespace hone::cli
