#include "server/server.h"

#include <absl/synchronization/mutex.h>
#include <grpc/support/log.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "server/listener.h"
#include "server/log.h"
#include "server/runner.h"
#include "server/service.h"

namespace hone::server {
namespace {

constexpr db::Caching kDaemonCaching{.linger = std::chrono::milliseconds(20),
                                     .mirror_bytes = 100 << 20};

std::shared_ptr<Backend> backend_for(const Options& options) {
  if (options.queue_limit < 1) throw std::invalid_argument("the queue's limit must be at least 1");
  if (options.read_only) return nullptr;
  if (options.backend || options.device.empty()) return options.backend;
  return open_tuner({.device = options.device, .compilers = options.compilers});
}

catalog::Kinds kinds_of(const Backend* backend) {
  catalog::Kinds kinds;
  if (backend == nullptr) return kinds;
  for (const v1::Device& device : backend->devices()) {
    kinds.add_local(device, backend->provenance(device).compiler());
  }
  return kinds;
}

}  // namespace

// In the order in which they can start. The database comes after all else that may be refused, so
// that a failed start leaves no new file.
struct Server::Parts {
  explicit Parts(const Options& options)
      : drain(options.drain),
        listener(options.listen, options.security),
        backend(backend_for(options)),
        kinds(kinds_of(backend.get())),
        store(options.database, options.read_only ? db::Access::read : db::Access::create,
              options.listen.empty() ? db::Caching() : kDaemonCaching),
        misses(options.read_only ? nullptr : std::make_unique<MissLog>(store)),
        scheduler({backend ? std::max(backend->concurrency(), 1) : 1,
                   static_cast<size_t>(options.queue_limit)},
                  [this](const Job& job, const JobControl& control) {
                    return run_job(job, control, *backend, store, metrics);
                  }),
        service(make_service({store, kinds, scheduler, metrics, misses.get(), backend.get()})) {}

  std::chrono::seconds drain;
  Listener listener;
  std::shared_ptr<Backend> backend;
  catalog::Kinds kinds;
  db::Store store;
  Metrics metrics;
  std::unique_ptr<MissLog> misses;
  Scheduler scheduler;
  std::shared_ptr<grpc::Service> service;
  Metrics::Endpoint metrics_endpoint;
};

Server::Server(const Options& options) : parts_(std::make_unique<Parts>(options)) {
  if (!options.metrics_listen.empty()) {
    parts_->metrics_endpoint =
        parts_->metrics.expose(options.metrics_listen, [&scheduler = parts_->scheduler] {
          return Metrics::Load{scheduler.queued(), scheduler.running()};
        });
  }
  db::Reader reader = parts_->store.read();
  reader.require_sound_structure();
  const v1::ListDevicesResponse listed = parts_->kinds.all(reader);
  for (const catalog::Kind& kind : listed.kinds()) {
    spdlog::info("device name={} count={} compiler={} records={}", log_text(kind.name()),
                 kind.count(), log_text(kind.compiler()), kind.records());
  }
  parts_->listener.start(*parts_->service);
  spdlog::info("serving address={} metrics={} database={} read_only={}", log_text(address()),
               log_text(metrics_address()), log_text(options.database.string()), options.read_only);
}

Server::~Server() {
  spdlog::info("stopping queued={} running={}", parts_->scheduler.queued(),
               parts_->scheduler.running());
  parts_->listener.announce_stop();
  parts_->scheduler.drain(parts_->drain);
  parts_->listener.stop();
}

std::shared_ptr<grpc::Channel> Server::channel() const { return parts_->listener.channel(); }

const std::string& Server::address() const { return parts_->listener.address(); }

const std::string& Server::metrics_address() const { return parts_->metrics_endpoint.address; }

void serve(const Options& options) {
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  // A limit on file size is then a failed write, like a full disk, and so is a closed log.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);

  // Debian builds Abseil with this on, which makes every lock in gRPC take a global one too.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  gpr_set_log_function(
      [](gpr_log_func_args* line) { spdlog::warn("grpc error={}", log_text(line->message)); });

  const Server server(options);
  int signal = 0;
  sigwait(&stops, &signal);
  // A second signal ends the process without waiting for the jobs.
  pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);
}

}  // namespace hone::server
