#include "tuner/runner/sampling.h"

#include <algorithm>
#include <cmath>

namespace hone::tuner {
namespace {

constexpr int kLeastBundle = 10;
constexpr int kMostBundle = 48;
constexpr int64_t kBundleBytes = int64_t{1} << 30;
constexpr double kDisturbedSpread = 0.15;

int runs_within(double limit_us, double expected_us, int least, int most) {
  return static_cast<int>(std::clamp<double>(limit_us / std::max(expected_us, 1.0), least, most));
}

double quantile(const std::vector<double>& sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - static_cast<double>(below));
}

}  // namespace

Schedule full_schedule(int64_t weight_bytes, double expected_us, int replays) {
  const auto copies = static_cast<int>(std::clamp<int64_t>(
      kBundleBytes / std::max<int64_t>(weight_bytes, 1), kLeastBundle, kMostBundle));
  return {runs_within(20'000, expected_us, kLeastBundle, copies), replays};
}

Schedule screening_schedule(int64_t weight_bytes, double expected_us) {
  const int most = std::min(full_schedule(weight_bytes, expected_us, 1).bundle, kMostBundle / 2);
  const int bundle = runs_within(1'000, expected_us, 2, most);
  return {bundle, runs_within(4'000, bundle * expected_us, 1, 3)};
}

Schedule emulator_schedule(double expected_us, int replays) {
  return {2, runs_within(250'000, expected_us, 1, replays)};
}

bool Summary::disturbed() const { return spread > kDisturbedSpread * median; }

Summary summarise(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return {samples.front(), quantile(samples, 0.5),
          quantile(samples, 0.75) - quantile(samples, 0.25), static_cast<int>(samples.size())};
}

std::vector<Summary> steadiest(const std::function<std::vector<std::vector<double>>()>& sample,
                               int attempts) {
  std::vector<Summary> best;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const auto series = sample();
    best.resize(series.size());
    for (size_t i = 0; i < series.size(); ++i) {
      const Summary summary = summarise(series[i]);
      if (attempt == 0 || summary.spread < best[i].spread) best[i] = summary;
    }
    if (std::none_of(best.begin(), best.end(), std::mem_fn(&Summary::disturbed))) break;
  }
  return best;
}

}  // namespace hone::tuner
