#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <stdexcept>
#include <utility>

#include "server/address.h"

namespace hone::server {
namespace {

// Asks at each scrape, so that the queue need not report.
class LoadGauges : public prometheus::Collectable {
 public:
  explicit LoadGauges(std::function<Metrics::Load()> load) : load_(std::move(load)) {}

  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
    const Metrics::Load now = load_();
    prometheus::Registry registry;
    auto& jobs =
        prometheus::BuildGauge().Name("hone_queue_jobs").Help("Jobs now").Register(registry);
    jobs.Add({{"state", "queued"}}).Set(static_cast<double>(now.queued));
    jobs.Add({{"state", "running"}}).Set(static_cast<double>(now.running));
    return registry.Collect();
  }

 private:
  std::function<Metrics::Load()> load_;
};

}  // namespace

struct Metrics::Series {
  using Counters = prometheus::Family<prometheus::Counter>;

  Counters& counters(const std::string& name, const std::string& help) const {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry);
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Counters& lookups = counters("hone_lookups_total", "Problems looked up");
  prometheus::Counter& hits = lookups.Add({{"result", "hit"}});
  prometheus::Counter& stale = lookups.Add({{"result", "stale"}});
  prometheus::Counter& untuned = lookups.Add({{"result", "untuned"}});
  prometheus::Counter& misses = lookups.Add({{"result", "miss"}});
  prometheus::Counter& failed = lookups.Add({{"result", "failed"}});
  Counters& jobs = counters("hone_jobs_total", "Jobs ended");
  Counters& candidates = counters("hone_candidates_total", "Candidates tried");
  prometheus::Histogram& seconds =
      prometheus::BuildHistogram()
          .Name("hone_tuning_seconds")
          .Help("From a job's start to its end")
          .Register(*registry)
          .Add({}, prometheus::Histogram::BucketBoundaries{0.25, 0.5, 1, 2, 5, 10, 30, 60, 300});
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {}

Metrics::~Metrics() = default;

void Metrics::count_lookup(const v1::Result& result) {
  switch (result.status()) {
    case v1::Result::CACHED:
      return (result.stale() ? series_->stale : series_->hits).Increment();
    case v1::Result::UNTUNED:
      return series_->untuned.Increment();
    case v1::Result::MISS:
      return series_->misses.Increment();
    default:
      return series_->failed.Increment();
  }
}

void Metrics::count_job(const std::string& outcome, double seconds) {
  series_->jobs.Add({{"outcome", outcome}}).Increment();
  series_->seconds.Observe(seconds);
}

void Metrics::count_candidate(const v1::Candidate& candidate) {
  series_->candidates.Add({{"outcome", v1::Candidate::Outcome_Name(candidate.outcome())}})
      .Increment();
}

Metrics::Endpoint Metrics::expose(const std::string& address, std::function<Load()> load) {
  struct Exposed {
    std::shared_ptr<LoadGauges> gauges;
    std::unique_ptr<prometheus::Exposer> exposer;
  };
  const Address parsed(address);
  auto exposed = std::make_shared<Exposed>();
  exposed->gauges = std::make_shared<LoadGauges>(std::move(load));
  try {
    exposed->exposer = std::make_unique<prometheus::Exposer>(address);
  } catch (const std::exception&) {
    throw std::invalid_argument("cannot serve metrics on " + address +
                                ": it is in use, or is not a HOST:PORT of this machine");
  }
  exposed->exposer->RegisterCollectable(series_->registry);
  exposed->exposer->RegisterCollectable(exposed->gauges);
  return {parsed.host + ':' + std::to_string(exposed->exposer->GetListeningPorts().at(0)), exposed};
}

}  // namespace hone::server
