#include "db/record.h"

#include <cmath>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#include "proto/digest.h"
#include "proto/problem.h"

namespace hone::db {
namespace {

// "nvrtc 12.10" gives {12, 10}.
std::vector<double> version_of(const std::string& compiler) {
  std::vector<double> numbers;
  bool in_number = false;
  for (const char c : compiler) {
    const bool digit = c >= '0' && c <= '9';
    if (digit && !in_number) numbers.push_back(0);
    if (digit) numbers.back() = numbers.back() * 10 + (c - '0');
    in_number = digit;
  }
  return numbers;
}

// A merge loads no compiler and so cannot tell which is current. The later one is the better bet:
// otherwise what was retuned after an upgrade could lose to the record that it was to replace.
auto merit(const v1::Record& record, const Judge& judge) {
  const Standing standing = judge(origin_of(record));
  return std::tuple(
      record.pinned(), standing != Standing::withdrawn, record.effort() != v1::BEST_GUESS,
      !record.cut_short(), standing, version_of(record.provenance().compiler()), record.effort(),
      -record.winner().timing().time_us(), record.provenance().tuned_at_unix_seconds());
}

std::string tie_breaker(v1::Record record) {
  record.clear_candidates();
  record.mutable_plan()->clear_source();
  record.mutable_plan()->clear_code_object();
  return record.SerializeAsString();
}

void insist(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

}  // namespace

Key key_of(v1::Problem problem, const v1::Device& device, v1::TimingMode mode) {
  // Reused, so that a lookup allocates nothing for the device.
  thread_local v1::Record key;
  *key.mutable_problem() = std::move(problem);
  *key.mutable_device() = device;
  key.set_timing_mode(mode == v1::TIMING_MODE_UNSPECIFIED ? v1::COLD_WEIGHTS : mode);
  return key.SerializeAsString();
}

Key key_of(const v1::Record& record) {
  return key_of(record.problem(), record.device(), record.timing_mode());
}

std::string short_id(const v1::Record& record) { return digest(key_of(record)).substr(0, 12); }

Origin origin_of(const v1::Record& record) {
  const v1::Provenance& made = record.provenance();
  return {record.winner().family(), made.family_revision(), made.kernels_digest(), made.compiler()};
}

bool better(const v1::Record& a, const v1::Record& b, const Judge& judge) {
  const auto order = merit(a, judge) <=> merit(b, judge);
  return std::is_eq(order) ? tie_breaker(a) > tie_breaker(b) : std::is_gt(order);
}

void validate(const v1::Record& record) {
  insist(canonical(record.problem()).SerializeAsString() == record.problem().SerializeAsString(),
         "the problem is not in canonical form");
  insist(record.device().vendor() != v1::Device::VENDOR_UNSPECIFIED, "the record names no device");
  insist(std::isfinite(record.winner().timing().time_us()), "the winner's time is not a number");
  const v1::Plan& plan = record.plan();
  if (plan.launches().empty()) return;
  insist(!plan.code_object().empty(), "the record has no code object, so it could never launch");
  insist(digest(plan.code_object()) == plan.code_digest(),
         "the code object does not match its digest");
  insist(digest(plan.source()) == plan.source_digest(), "the source does not match its digest");
}

}  // namespace hone::db
