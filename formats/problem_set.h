// What the readers fill: distinct problems, and an account of all that did not become one.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/rewrite.h"
#include "hone/v1/problem.pb.h"

namespace hone::formats {

// Well-formed work that Hone does not do. The message completes "skipped: ...".
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Entry {
  // Canonical.
  v1::Problem problem;
  // The first one given; may be empty.
  std::string label;
  // Occurrences, by the file that holds them.
  std::map<std::string, int64_t> counts;

  [[nodiscard]] int64_t count() const;
  // The problem with its label and count.
  [[nodiscard]] v1::Problem labelled() const;
};

struct Rejection {
  // "FILE:LINE", or the file alone.
  std::string place;
  std::string label;
  std::string message;
};

// What one piece of a file amounts to. Recording it again is cheap, and logs repeat themselves.
struct Reading {
  // Index of an entry, and how many times it occurs.
  std::vector<std::pair<size_t, int>> entries;
  std::vector<std::string> notices;
  std::string label, error;

  void skip(const std::string& reason) { notices.push_back("skipped: " + reason); }
};

class ProblemSet {
 public:
  static constexpr size_t kMaxProblems = 1'000'000;
  // Further rejections and kinds of notice are only counted.
  static constexpr size_t kMaxListed = 100;

  explicit ProblemSet(Rewrite rewrite = {}) : rewrite_(std::move(rewrite)) {}

  // Names the file that what follows comes from.
  void begin_file(std::string name);

  // Calls `parse`, and turns the Unsupported or std::invalid_argument that it may throw into a
  // notice or an error. Counts nothing: see `record`.
  static Reading attempt(const std::function<void(Reading&)>& parse);

  // Validates and rewrites `problem` into `reading`. `samples` is as for `rewritten`.
  void add(const v1::Problem& problem, Reading& reading, int64_t samples = 0);

  // `line` is 0 in a file that has none.
  void record(const Reading& reading, int64_t line = 0);
  void reject(std::string message, int64_t line = 0);

  [[nodiscard]] const Rewrite& rewrite() const { return rewrite_; }
  // In order of first appearance.
  [[nodiscard]] const std::vector<Entry>& entries() const& { return entries_; }
  [[nodiscard]] std::vector<Entry> entries() && { return std::move(entries_); }
  [[nodiscard]] const std::map<std::string, int64_t>& notices() const { return notices_; }
  [[nodiscard]] const std::vector<Rejection>& rejections() const { return rejections_; }
  [[nodiscard]] int64_t rejected() const { return rejected_; }
  // Problems and rejections since `begin_file`.
  [[nodiscard]] int64_t found_in_file() const { return found_in_file_; }

 private:
  // The indices of the entries that a problem becomes.
  std::vector<size_t> enter(const v1::Problem& problem, int64_t samples);

  Rewrite rewrite_;
  std::string file_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, size_t> index_;
  std::unordered_map<std::string, std::vector<size_t>> spellings_;
  std::map<std::string, int64_t> notices_;
  std::vector<Rejection> rejections_;
  int64_t rejected_ = 0;
  int64_t found_in_file_ = 0;
};

// Remembers the readings of recent texts, in bounded memory: a text evicts the one in its slot.
class ReadingCache {
 public:
  // The result lasts until the next call.
  template <typename Parse>
  const Reading& get(std::string_view text, const Parse& parse) {
    // Long texts share a slot.
    const size_t hash = text.size() > kMaxTextBytes ? 0 : std::hash<std::string_view>{}(text);
    // Only a text that comes again is worth a copy.
    if (std::exchange(last_hashes_[hash % kSlots], hash) != hash) {
      return passing_ = ProblemSet::attempt(parse);
    }
    auto& [known, reading] = slots_[hash % kSlots];
    if (known != text) {
      reading = ProblemSet::attempt(parse);
      known = text;
    }
    return reading;
  }

 private:
  static constexpr size_t kSlots = 16384;
  static constexpr size_t kMaxTextBytes = 1024;

  std::unordered_map<size_t, std::pair<std::string, Reading>> slots_;
  std::vector<size_t> last_hashes_ = std::vector<size_t>(kSlots);
  Reading passing_;
};

}  // namespace hone::formats
