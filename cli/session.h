// The service as the commands use it: a daemon, or the same server inside this process.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "cli/commands.h"
#include "client/client.h"
#include "formats/problem_set.h"
#include "server/server.h"

namespace hone::cli {

// A call that fails as a whole throws client::Error.
class Session {
 public:
  // What a server inside this process needs.
  enum class Need {
    kDevice,
    // The device where there is one, which tells whose records are meant and which are stale.
    kDeviceIfAny,
    kDatabase,
    kReadOnly,
  };

  Session(const ServiceOptions& options, Need need);

  // From --for and --all-warm.
  [[nodiscard]] const v1::Target& target() const { return target_; }

  // Both add the problems to `request`. A result's index is its place in `entries`.
  void tune(v1::TuneRequest request, std::span<const formats::Entry> entries,
            const std::function<void(const v1::Result&)>& on_result,
            const std::function<void(const v1::Progress&)>& on_progress);
  void lookup(v1::BatchLookupRequest request, std::span<const formats::Entry> entries,
              const std::function<void(const v1::Result&)>& on_result);

  v1::ListMissesResponse misses();
  v1::ListDevicesResponse devices() { return client_->list_devices(); }

 private:
  // Null where there is a daemon.
  std::unique_ptr<server::Server> server_;
  std::unique_ptr<client::Client> client_;
  v1::Target target_;
};

// Says so where `--device auto` found no GPU.
void notice_if_emulated(const std::string& selector, const v1::Device& device);

}  // namespace hone::cli
