// Builds a family's search space. `Knobs` is a struct of ints with a member `release`.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernels/cost_weights.h"
#include "kernels/kernels.h"
#include "kernels/task.h"

namespace hone::kernels {

template <class Knobs>
struct Knob {
  const char* name;
  int Knobs::*field;
};

template <class Knobs>
using KnobNames = std::span<const Knob<Knobs>>;

template <class Knobs>
Knobs read_knobs(KnobNames<Knobs> names, const Config& config) {
  Knobs knobs;
  for (const auto& knob : names) knobs.*knob.field = config.at(knob.name);
  return knobs;
}

template <class Knobs>
class Space {
 public:
  // Multiplies the space by the values of one knob, which may depend on those set before.
  template <class Values>
  Space& vary(int Knobs::*field, Values values_for) {
    std::vector<Knobs> grown;
    for (Knobs point : points_) {
      std::vector<int> values = values_for(point);
      std::sort(values.begin(), values.end());
      values.erase(std::unique(values.begin(), values.end()), values.end());
      for (const int value : values) {
        point.*field = value;
        grown.push_back(point);
      }
    }
    points_ = std::move(grown);
    return *this;
  }

  Space& vary(int Knobs::*field, std::initializer_list<int> values) {
    return vary(field, [&](const Knobs&) { return std::vector<int>(values); });
  }

  // Drops what `wanted` does not like, unless that is everything.
  template <class Predicate>
  Space& prefer(Predicate wanted) {
    if (std::any_of(points_.begin(), points_.end(), wanted)) keep(wanted);
    return *this;
  }

  template <class Predicate>
  Space& keep(Predicate wanted) {
    std::erase_if(points_, [&](const Knobs& point) { return !wanted(point); });
    return *this;
  }

  // Knobs that together make a kind of kernel.
  using Kind = std::initializer_list<int Knobs::*>;

  // The most promising points. The model's errors are alike for points of one kind, so each after
  // the first of its kind is marked down, which keeps the head of the list varied.
  template <class WorkOf>
  std::vector<Choice> ranked(const Task& task, KnobNames<Knobs> names,
                             std::initializer_list<Kind> kinds, const CostWeights& weights,
                             WorkOf work_of) const {
    constexpr size_t most = 128;
    constexpr size_t most_with_other_releases = 40;
    constexpr double markdown = 0.04;
    std::vector<std::pair<double, const Knobs*>> order;
    for (const Knobs& point : points_) {
      if (const double us = estimate_us(task, work_of(point), weights); std::isfinite(us)) {
        order.emplace_back(us, &point);
      }
    }
    std::sort(order.begin(), order.end());
    for (const Kind& kind : kinds) {
      std::unordered_map<uint64_t, int> seen;
      for (auto& [us, point] : order) {
        uint64_t key = 0;
        for (const auto field : kind) key = key * 521 + point->*field;
        us *= 1 + markdown * std::sqrt(seen[key]++);
      }
    }
    std::sort(order.begin(), order.end());
    order.resize(std::min(order.size(), most));

    std::vector<Choice> choices;
    for (const auto& [us, point] : order) {
      Choice choice{.estimate_us = us};
      for (const auto& knob : names) choice.config[knob.name] = point->*knob.field;
      choices.push_back(choice);
      if (!task.target.dependent_launch || choices.size() > 3 * most_with_other_releases) continue;
      // The model cannot tell when these win, so they are left for refining around a leader.
      choice.estimate_us *= 1.2;
      for (const int release : {kEarly, kLate}) {
        choice.config["release"] = release;
        choices.push_back(choice);
      }
    }
    return choices;
  }

 private:
  std::vector<Knobs> points_{Knobs{}};
};

}  // namespace hone::kernels
