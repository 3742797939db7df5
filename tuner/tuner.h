// Finds, proves and times kernels. Compilers and kernels run in worker processes, which are this
// same program started again: see `serve_if_worker`.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "hone/v1/record.pb.h"
#include "kernels/kernels.h"
#include "tuner/priority.h"

namespace hone::tuner {

// Must come first in the `main` of any program that uses this library. In a worker process it never
// returns. Tests get such a `main` by linking hone_worker_main.
void serve_if_worker(int argc, char** argv);

// No such device, or no compiler for it. The message says what was looked for.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The problem does not fit the device's free memory. This says nothing about any kernel.
struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("cancelled") {}
};

// Every candidate failed. The message quotes the first few.
struct NoKernel : std::runtime_error {
  NoKernel(const std::string& message, std::vector<v1::Candidate> tried)
      : std::runtime_error(message), candidates(std::move(tried)) {}

  std::vector<v1::Candidate> candidates;
};

// How much a standard search tries.
struct SearchOptions {
  // Taken from the head of the cost model's list, besides the hints.
  int first_round = 20;
  // Untried choices nearest to the leaders.
  int later_round = 10;
  // Later rounds go on while they improve on the leader, up to these many.
  int rounds = 2;
  int rounds_for_long_kernels = 5;
  int finalists = 4;
  int replays = 11;

  // The same shape of search with about `candidates` in all (40 by default).
  static SearchOptions scaled_to(int candidates);
};

// Where candidates come from. Tests put kernels of their own here.
struct Space {
  std::function<decltype(kernels::candidates)> candidates = kernels::candidates;
  std::function<decltype(kernels::plan)> plan = kernels::plan;
};

struct Options {
  // "gpu", indices such as "0,2", "cpu", "cpu:ARCH" or "auto".
  std::string device = "gpu";
  // Compiler processes; 0 for one a core. They start when first needed.
  int compilers = 0;
  // Absent: the defaults above on a GPU, and a handful of candidates on the emulator.
  std::optional<SearchOptions> search;
  std::chrono::milliseconds compile_timeout = std::chrono::seconds(120);
  // For one candidate on a small problem; larger problems get more. Absent: 3 s on a GPU, and 60 s
  // on the emulator.
  std::optional<std::chrono::milliseconds> run_timeout;
  Space space;
};

struct Progress {
  int tried = 0;
  // An estimate, which may grow or shrink.
  int planned = 0;
  // 0 until a candidate has been timed.
  double best_us = 0;
};

struct Request {
  // Canonical.
  v1::Problem problem;
  // One of `Tuner::devices`. The least busy GPU of that kind does the work.
  v1::Device device;
  v1::Effort effort = v1::STANDARD;
  v1::TimingMode timing_mode = v1::COLD_WEIGHTS;
  // Counted from the first compilation. Past it the search ends with its best verified kernel, or
  // as soon as it has one, and the record is marked `cut_short`.
  std::optional<std::chrono::duration<double>> budget;
  // Winners of neighbouring shapes; only `family` and `config` are read.
  std::vector<v1::Candidate> hints;
  // Overrides the tuner's own.
  std::optional<SearchOptions> search;
  // At the compilers and at the GPU. Among equals, the earlier call goes first.
  Priority priority;
  std::stop_token stop;
  // Called on the calling thread after each candidate.
  std::function<void(const Progress&)> progress;
};

// Tensors by role, unpadded, in the logical order of `Tensor::extents`. Values are rounded to the
// tensor's type on the way in.
struct HostInputs {
  std::map<std::string, std::vector<float>> tensors;
  std::vector<int64_t> positions;
};

// Every call blocks, and any number of threads may call at once: that is how the compiling of one
// problem overlaps the timing of another. A candidate's failure is recorded, never thrown.
class Tuner {
 public:
  // Throws Unavailable, or std::invalid_argument for a malformed `device`.
  explicit Tuner(Options options = {});
  ~Tuner();

  // One entry a GPU, so a kind may repeat. Never empty.
  [[nodiscard]] const std::vector<v1::Device>& devices() const;

  // How many calls of `tune` at once keep the compilers and GPUs busy.
  [[nodiscard]] int concurrency() const;

  // For a second, keeps the workers and the threads that call `tune` off a few CPU cores, so that
  // short work elsewhere need not wait for one. Takes nanoseconds.
  void make_room();

  // What a record made now would carry: `hone_version`, `kernels_digest` and `compiler`. Quick.
  // Throws Unavailable for a device that is not one of `devices`, as do the calls below.
  [[nodiscard]] v1::Provenance provenance(const v1::Device& device) const;

  // The whole record, with source, code object, digests and candidates. An empty output gives an
  // untimed record with no launches. Throws Cancelled, OutOfMemory or NoKernel.
  v1::Record tune(const Request& request);

  // Compiles and verifies each choice, without timing. The results are in the same order.
  std::vector<v1::Candidate> verify(const v1::Problem& problem, const v1::Device& device,
                                    const std::vector<kernels::Choice>& choices);

  // Verifies and times stored plans (code objects included) again; records of one problem are timed
  // interleaved. Returns each record's winner with a new outcome (TIMED if it is right), detail and
  // timing, in the same order. Throws OutOfMemory.
  std::vector<v1::Candidate> remeasure(const std::vector<v1::Record>& records, int replays = 11);

  // Runs a stored plan once and returns its output, laid out like the inputs. Throws
  // std::invalid_argument for a missing or wrongly sized input.
  std::vector<float> run(const v1::Record& record, const HostInputs& inputs);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Compiles for any device, present or not (see `kernels::nominal_device`). Thread-safe.
class CrossCompiler {
 public:
  // `options.device` is not read.
  explicit CrossCompiler(Options options = {});
  ~CrossCompiler();

  // The first candidate that compiles without spilling, else the one that spills least. It has not
  // run, so the winner's outcome is unspecified. Throws Unavailable, also for an architecture that
  // the compiler does not know, or NoKernel.
  v1::Record best_guess(const v1::Problem& problem, const v1::Device& device);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hone::tuner
