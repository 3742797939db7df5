#include "server/runner.h"

#include <spdlog/spdlog.h>

#include <optional>

#include "catalog/failure.h"
#include "catalog/standing.h"
#include "proto/problem.h"
#include "server/log.h"

namespace hone::server {
namespace {

constexpr size_t kHints = 4;

// Nothing if the job was settled while it waited.
std::optional<tuner::Request> prepare_request(const Job& job, const JobControl& control,
                                              const v1::Record& key, db::Reader reader) {
  if (const auto stored = reader.find(job.key)) {
    if (job.settled_by(*stored)) return std::nullopt;
    if (stored->pinned) {
      throw catalog::Refusal(
          v1::Failure::FAILED_PRECONDITION,
          "its record is pinned, but that kernel was withdrawn: unpin it to tune again");
    }
  }
  tuner::Request request{.problem = key.problem(),
                         .device = key.device(),
                         .effort = job.effort,
                         .timing_mode = key.timing_mode(),
                         .hints = reader.neighbours(job.key, kHints),
                         .priority = control.priority,
                         .stop = control.stop,
                         .progress = control.progress};
  if (job.budget_seconds > 0) request.budget.emplace(job.budget_seconds);
  if (job.candidates > 0) request.search = tuner::SearchOptions::scaled_to(job.candidates);
  return request;
}

// Returns whether the record replaced what was there.
bool store_record(const Job& job, const v1::Record& record, db::Store& store) {
  db::Writer writer = store.write();
  const auto put = writer.put(
      record, [&](const db::Origin& origin) { return catalog::standing(origin, job.compiler); });
  writer.commit();
  return put != db::Writer::Put::kept;
}

// Or every later warm-up would fail on it too. Another lookup brings it back.
void give_up_on_miss(const Job& job, db::Store& store) {
  try {
    db::Writer writer = store.write();
    writer.forget_miss(job.key);
    writer.commit();
  } catch (const db::Error& error) {
    spdlog::warn("misses_not_recorded error={}", log_text(error.what()));
  }
}

}  // namespace

Outcome run_job(const Job& job, const JobControl& control, Backend& backend, db::Store& store,
                Metrics& metrics) {
  const auto start = std::chrono::steady_clock::now();
  const auto seconds = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const v1::Record key = db::Entry{job.key}.record();
  const std::string name = log_text(describe(key.problem()));
  v1::Failure failure;
  try {
    const auto request = prepare_request(job, control, key, store.read());
    if (!request) return {v1::Result::CACHED};
    const v1::Record record = backend.tune(*request);
    for (const auto& candidate : record.candidates()) metrics.count_candidate(candidate);
    const bool stored = store_record(job, record, store);
    metrics.count_job("tuned", seconds());
    spdlog::info(
        "tuned problem={} effort={} family={} time_us={:.2f} candidates={} cut_short={} "
        "stored={} seconds={:.2f}",
        name, v1::Effort_Name(job.effort), record.winner().family(),
        record.winner().timing().time_us(), record.candidates_size(), record.cut_short(), stored,
        seconds());
    return {v1::Result::TUNED};
  } catch (const tuner::NoKernel& error) {
    for (const auto& candidate : error.candidates) metrics.count_candidate(candidate);
    failure = catalog::make_failure(v1::Failure::INTERNAL, error.what());
    give_up_on_miss(job, store);
  } catch (const tuner::OutOfMemory& error) {
    failure = catalog::make_failure(v1::Failure::RESOURCE_EXHAUSTED, error.what());
    give_up_on_miss(job, store);
  } catch (const tuner::Cancelled& error) {
    failure = catalog::make_failure(v1::Failure::CANCELLED, error.what());
  } catch (const tuner::Unavailable& error) {
    failure = catalog::make_failure(v1::Failure::FAILED_PRECONDITION, error.what());
  } catch (const std::exception&) {
    failure = catalog::current_failure();
  }
  if (failure.code() == v1::Failure::CANCELLED) {
    metrics.count_job("cancelled", seconds());
    spdlog::info("cancelled problem={} seconds={:.2f}", name, seconds());
  } else {
    metrics.count_job("failed", seconds());
    spdlog::warn("failed problem={} code={} error={}", name, v1::Failure::Code_Name(failure.code()),
                 log_text(failure.message()));
  }
  return {.failure = failure};
}

}  // namespace hone::server
