// What Prometheus scrapes. Counting is always on; serving the counts is not.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "hone/v1/service.pb.h"

namespace hone::server {

class Metrics {
 public:
  struct Load {
    size_t queued = 0;
    size_t running = 0;
  };

  Metrics();
  ~Metrics();

  void count_lookup(const v1::Result& result);
  void count_job(const std::string& outcome, double seconds);
  void count_candidate(const v1::Candidate& candidate);

  struct Endpoint {
    // With a port of 0 replaced by the one chosen.
    std::string address;
    // /metrics is served as long as this lasts.
    std::shared_ptr<void> server;
  };

  // Throws std::invalid_argument.
  [[nodiscard]] Endpoint expose(const std::string& address, std::function<Load()> load);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace hone::server
