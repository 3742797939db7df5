#include "formats/problem_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "proto/problem.h"

namespace hone::formats {

int64_t Entry::count() const {
  int64_t total = 0;
  for (const auto& [file, count] : counts) total += count;
  return total;
}

v1::Problem Entry::labelled() const {
  v1::Problem result = problem;
  result.set_label(label);
  result.set_count(static_cast<int>(std::min<int64_t>(count(), std::numeric_limits<int>::max())));
  return result;
}

void ProblemSet::begin_file(std::string name) {
  file_ = std::move(name);
  found_in_file_ = 0;
}

Reading ProblemSet::attempt(const std::function<void(Reading&)>& parse) {
  Reading reading;
  try {
    parse(reading);
  } catch (const Unsupported& reason) {
    reading.skip(reason.what());
  } catch (const std::invalid_argument& error) {
    reading.error = error.what();
  }
  return reading;
}

void ProblemSet::add(const v1::Problem& problem, Reading& reading, int64_t samples) {
  constexpr size_t kMostSpellings = 1 << 16;
  reading.label = problem.label();
  // Commands that differ only in what Hone ignores spell one problem, which is validated once.
  std::string spelling = problem.SerializeAsString();
  spelling.append(reinterpret_cast<const char*>(&samples), sizeof samples);
  auto known = spellings_.find(spelling);
  if (known == spellings_.end()) {
    if (spellings_.size() >= kMostSpellings) spellings_.clear();
    known = spellings_.emplace(std::move(spelling), enter(problem, samples)).first;
  }
  for (const size_t index : known->second) {
    reading.entries.emplace_back(index, std::max(problem.count(), 1));
  }
}

std::vector<size_t> ProblemSet::enter(const v1::Problem& problem, int64_t samples) {
  std::vector<size_t> indices;
  for (v1::Problem& variant : rewritten(canonical(problem), rewrite_, samples)) {
    if (entries_.size() >= kMaxProblems) {
      throw std::length_error(fmt::format("more than {} distinct problems", kMaxProblems));
    }
    const auto [place, fresh] = index_.try_emplace(variant.SerializeAsString(), entries_.size());
    if (fresh) entries_.push_back({.problem = std::move(variant)});
    std::string& label = entries_[place->second].label;
    if (label.empty()) label = problem.label();
    indices.push_back(place->second);
  }
  return indices;
}

void ProblemSet::record(const Reading& reading, int64_t line) {
  for (const auto& [index, count] : reading.entries) {
    entries_[index].counts[file_] += count;
    ++found_in_file_;
  }
  for (const std::string& notice : reading.notices) {
    const bool listed = notices_.size() < kMaxListed || notices_.contains(notice);
    ++(listed ? notices_[notice] : notices_["other notices"]);
  }
  if (reading.error.empty()) return;
  ++rejected_;
  ++found_in_file_;
  if (rejections_.size() < kMaxListed) {
    rejections_.push_back(
        {line == 0 ? file_ : fmt::format("{}:{}", file_, line), reading.label, reading.error});
  }
}

void ProblemSet::reject(std::string message, int64_t line) {
  record({.error = std::move(message)}, line);
}

}  // namespace hone::formats
