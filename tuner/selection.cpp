#include "tuner/selection.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

namespace hone::tuner {
namespace {

constexpr double kNearTie = 1.005;

// Each parameter that differs counts one, and a quarter more for each doubling. So does every 40%
// that the cost model expects to lose, which lets two promising changes beat a hopeless one.
double remoteness(const kernels::Choice& from, const kernels::Choice& to) {
  double sum = 0;
  for (const auto& [name, value] : from.config) {
    const auto other = to.config.find(name);
    if (other == to.config.end()) {
      sum += 1;
    } else if (other->second != value) {
      const double ratio = std::max(other->second, 1) / static_cast<double>(std::max(value, 1));
      sum += 1 + std::abs(std::log2(ratio)) / 4;
    }
  }
  for (const auto& entry : to.config) sum += from.config.contains(entry.first) ? 0 : 1;
  if (from.estimate_us > 0 && to.estimate_us > 0) {
    sum += std::log2(to.estimate_us / from.estimate_us) / 2;
  }
  return sum;
}

// Nearest last.
Picks by_remoteness(const std::vector<kernels::Choice>& choices, const std::vector<bool>& tried,
                    const kernels::Choice& leader) {
  std::vector<std::pair<double, size_t>> ranked;
  for (size_t i = 0; i < choices.size(); ++i) {
    if (tried[i] || choices[i].family != leader.family) continue;
    ranked.emplace_back(remoteness(leader, choices[i]), i);
  }
  std::sort(ranked.rbegin(), ranked.rend());
  Picks picks;
  picks.reserve(ranked.size());
  for (const auto& entry : ranked) picks.push_back(entry.second);
  return picks;
}

void add_pick(Picks& picks, size_t index) {
  if (std::find(picks.begin(), picks.end(), index) == picks.end()) picks.push_back(index);
}

}  // namespace

double score_us(const v1::Timing& timing) {
  return std::sqrt(std::min(timing.time_us(), timing.serial_us()) * timing.serial_us());
}

Picks opening_picks(const std::vector<kernels::Choice>& choices,
                    const std::vector<v1::Candidate>& hints, int count) {
  std::set<std::pair<std::string, std::string>> hinted;
  for (const v1::Candidate& hint : hints) hinted.emplace(hint.family(), hint.config());
  Picks picks{0};
  for (size_t i = 1; i < choices.size() && !hinted.empty(); ++i) {
    if (hinted.erase({choices[i].family, format_config(choices[i].config)})) picks.push_back(i);
  }
  for (size_t i = 1; i < std::min<size_t>(count, choices.size()); ++i) add_pick(picks, i);
  return picks;
}

Picks neighbours(const std::vector<kernels::Choice>& choices, const std::vector<bool>& tried,
                 const Picks& leaders, int count) {
  std::vector<Picks> queues;
  queues.reserve(leaders.size());
  for (const size_t leader : leaders) {
    queues.push_back(by_remoteness(choices, tried, choices[leader]));
  }
  Picks picks;
  for (size_t turn = 0; std::ssize(picks) < count; ++turn) {
    std::erase_if(queues, [](const Picks& queue) { return queue.empty(); });
    if (queues.empty()) break;
    const size_t others = queues.size() - 1;
    Picks& queue = queues[turn % 2 == 0 || others == 0 ? 0 : 1 + turn / 2 % others];
    add_pick(picks, queue.back());
    queue.pop_back();
  }
  return picks;
}

size_t pick_winner(const std::vector<Finalist>& finalists) {
  double best_us = INFINITY;
  for (const Finalist& finalist : finalists) best_us = std::min(best_us, finalist.score_us);
  const auto rank = [&](const Finalist& f) {
    return std::tuple(f.score_us > best_us * kNearTie, f.workspace_bytes, f.index);
  };
  return std::min_element(finalists.begin(), finalists.end(),
                          [&](const Finalist& a, const Finalist& b) { return rank(a) < rank(b); })
      ->index;
}

}  // namespace hone::tuner
