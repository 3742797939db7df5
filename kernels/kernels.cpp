#include "kernels/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <stdexcept>

#include "kernels/family.h"

namespace hone::kernels {

extern const Family kDepthwise, kGemmDirect, kGemmStaged, kGemmWgmma, kRope;

namespace {

constexpr std::array kFamilies{&kDepthwise, &kGemmDirect, &kGemmStaged, &kGemmWgmma, &kRope};

// Stands for a family where the output is empty.
constexpr std::string_view kNothing = "none";

// Every family keeps a few, in case the model is wrong about it or the others fail.
void drop_hopeless(std::vector<Choice>& ranked) {
  constexpr double hopeless = 2.2;
  constexpr int always_kept = 24;
  std::map<std::string, int> seen;
  std::vector<Choice> kept;
  for (Choice& choice : ranked) {
    if (++seen[choice.family] <= always_kept ||
        choice.estimate_us < hopeless * kept.front().estimate_us) {
      kept.push_back(std::move(choice));
    }
  }
  ranked = std::move(kept);
}

}  // namespace

const Family* find_family(std::string_view name) {
  const auto* found = std::find_if(kFamilies.begin(), kFamilies.end(),
                                   [&](const Family* family) { return family->name == name; });
  return found == kFamilies.end() ? nullptr : *found;
}

std::vector<Choice> candidates(const v1::Problem& problem, const v1::Device& device) {
  const Task task(problem, device);
  if (task.empty) return {{std::string(kNothing)}};
  const auto sooner = [](const Choice& a, const Choice& b) {
    return a.estimate_us < b.estimate_us;
  };
  std::vector<Choice> all;
  for (const Family* family : kFamilies) {
    std::vector<Choice> own = family->candidates(task);
    std::stable_sort(own.begin(), own.end(), sooner);
    // The model compares families less well than it compares configurations of one.
    for (size_t place = 0; place < own.size(); ++place) {
      own[place].family = family->name;
      own[place].estimate_us *= 1 + 0.03 * std::sqrt(place);
      all.push_back(std::move(own[place]));
    }
  }
  std::stable_sort(all.begin(), all.end(), sooner);
  drop_hopeless(all);
  return all;
}

std::vector<Choice> first_of_each_family(const v1::Problem& problem, const v1::Device& device) {
  std::set<std::string> seen;
  std::vector<Choice> firsts;
  for (Choice& choice : candidates(problem, device)) {
    if (seen.insert(choice.family).second) firsts.push_back(std::move(choice));
  }
  return firsts;
}

v1::Plan plan(const v1::Problem& problem, const v1::Device& device, const Choice& choice) {
  const Task task(problem, device);
  if (task.empty) {
    v1::Plan nothing;
    nothing.set_alignment_bytes(problem.alignment_bytes());
    return nothing;
  }
  const Family* family = find_family(choice.family);
  if (family == nullptr) throw std::invalid_argument("no kernel family is named " + choice.family);
  return family->plan(task, choice.config);
}

std::vector<std::string> family_names() {
  std::vector<std::string> names;
  names.reserve(kFamilies.size());
  for (const Family* family : kFamilies) names.emplace_back(family->name);
  return names;
}

int revision(std::string_view family) {
  const Family* found = find_family(family);
  return found == nullptr ? 0 : found->revision;
}

bool withdrawn(std::string_view family, int revision) {
  return revision < kernels::revision(family);
}

}  // namespace hone::kernels
