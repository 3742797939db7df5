// How much to time, and what to make of the samples. It sees only numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace hone::tuner {

struct Schedule {
  // Back-to-back runs of a plan in one graph, each on its own copy of the weights.
  int bundle = 1;
  int replays = 1;
};

// The published method. Only a kernel so long that the bundle's size cannot matter gets fewer runs.
Schedule full_schedule(int64_t weight_bytes, double expected_us, int replays);
Schedule screening_schedule(int64_t weight_bytes, double expected_us);
// As many of `replays` as take about a second.
Schedule emulator_schedule(double expected_us, int replays);

struct Summary {
  double least = 0, median = 0;
  // The interquartile range.
  double spread = 0;
  int count = 0;

  // Other work on the GPU scatters samples far more widely than a kernel does by itself.
  [[nodiscard]] bool disturbed() const;
};

Summary summarise(std::vector<double> samples);

// Calls `sample`, which returns the samples of several series, again while any series has only
// been seen disturbed, up to `attempts` times. Returns the steadiest summary of each.
std::vector<Summary> steadiest(const std::function<std::vector<std::vector<double>>()>& sample,
                               int attempts);

}  // namespace hone::tuner
