// Fits the cost model's weights to measured times, and prints kernels/cost_weights.h:
//   hone tune FILE... --json --all-candidates | fit_cost_model > weights.h
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "kernels/family.h"
#include "proto/json.h"

namespace {

using hone::kernels::CostTerms;
using hone::kernels::CostWeights;
using hone::kernels::kPriorWeights;

struct Sample {
  CostTerms terms;
  // Of the tuner's score: the geometric mean of the times with dependent launch on and off.
  double log_us;
  double importance = 1;
};

// One family's candidates for one problem.
using Group = std::vector<Sample>;

void add_row(const nlohmann::json& row, std::map<std::string, std::vector<Group>>& families) {
  if (!row.contains("candidates")) return;
  const auto problem = hone::from_json<hone::v1::Problem>(row.at("problem").dump());
  const auto device = hone::from_json<hone::v1::Device>(row.at("device").dump());
  const hone::kernels::Task task(problem, device);
  std::map<std::string, Group> groups;
  for (const auto& candidate : row.at("candidates")) {
    const auto* family = hone::kernels::find_family(candidate.at("family").get<std::string>());
    if (family == nullptr || !candidate.contains("serialUs")) continue;
    const double serial = candidate.at("serialUs");
    const double planned = std::min<double>(serial, candidate.at("timeUs"));
    const auto config = hone::parse_config(candidate.at("config").get<std::string>());
    groups[family->name].push_back(
        {cost_terms(task, family->work(task, config)), std::log(serial * planned) / 2});
  }
  for (auto& [name, group] : groups) {
    double best = INFINITY;
    for (const Sample& sample : group) best = std::min(best, sample.log_us);
    // Telling the good from the best matters more than telling the bad from the worst.
    for (Sample& sample : group) sample.importance = 0.3 + std::exp(5 * (best - sample.log_us));
    families[name].push_back(std::move(group));
  }
}

// Errors that a whole group shares do not change its order, and count for less.
double loss(const std::vector<Group>& groups, const CostWeights& weights) {
  constexpr double forgiven = 0.6;
  constexpr double noise = 0.04;
  constexpr double pull_to_prior = 0.4;
  double total = 0;
  std::vector<double> errors;
  for (const Group& group : groups) {
    errors.clear();
    double shared = 0;
    for (const Sample& sample : group) {
      errors.push_back(std::log(hone::kernels::weigh(sample.terms, weights)) - sample.log_us);
      shared += errors.back() / static_cast<double>(group.size());
    }
    for (size_t i = 0; i < group.size(); ++i) {
      const double error = errors[i] - forgiven * shared;
      total += group[i].importance * std::sqrt(error * error + noise * noise);
    }
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    total += pull_to_prior * std::pow(std::log(weights[i] / kPriorWeights[i]), 2);
  }
  return total;
}

// Coordinate descent on the weights' logarithms, each with a step of its own.
CostWeights fit(const std::vector<Group>& groups) {
  constexpr int sweeps = 200;
  CostWeights weights = kPriorWeights;
  CostWeights steps;
  steps.fill(0.3);
  double best = loss(groups, weights);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (size_t i = 0; i < weights.size(); ++i) {
      CostWeights trial = weights;
      trial[i] *= std::exp(steps[i]);
      const double tried = loss(groups, trial);
      steps[i] *= tried < best ? 1.5 : -0.7;
      steps[i] = std::copysign(std::clamp(std::abs(steps[i]), 0.005, 0.7), steps[i]);
      if (tried >= best) continue;
      best = tried;
      weights = trial;
    }
  }
  return weights;
}

// How much slower the model's first pick is than the best, as a geometric mean.
double regret(const std::vector<Group>& groups, const CostWeights& weights) {
  double sum = 0;
  for (const Group& group : groups) {
    const auto least = [&](auto value) {
      return std::min_element(group.begin(), group.end(),
                              [&](const Sample& a, const Sample& b) { return value(a) < value(b); })
          ->log_us;
    };
    sum += least([&](const Sample& s) { return hone::kernels::weigh(s.terms, weights); }) -
           least([](const Sample& s) { return s.log_us; });
  }
  return std::exp(sum / static_cast<double>(groups.size()));
}

}  // namespace

int main() {
  std::map<std::string, std::vector<Group>> families;
  for (std::string line; std::getline(std::cin, line);) {
    add_row(nlohmann::json::parse(line), families);
  }
  fmt::print(
      "// Written by bench/cost_model/fit_cost_model. The terms are those of cost.cpp, in order.\n"
      "#pragma once\n\n#include \"kernels/cost.h\"\n\nnamespace hone::kernels::fitted {{\n\n");
  for (const auto& [name, groups] : families) {
    const CostWeights weights = fit(groups);
    fmt::print("constexpr CostWeights {}{{{:.3g}}};\n\n", name, fmt::join(weights, ", "));
    fmt::print(stderr, "{}: {} problems; first pick {:.3f} times the best, {:.3f} before fitting\n",
               name, groups.size(), regret(groups, weights), regret(groups, kPriorWeights));
  }
  fmt::print("}}  // namespace hone::kernels::fitted\n");
}
