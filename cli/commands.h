// Each command is a function of its options, and returns its exit code.
#pragma once

#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "proto/rpc/channel.h"

namespace hone::cli {

enum ExitCode { kDone = 0, kFailed = 1, kBadInput = 2, kUnavailable = 3 };

// Ends a command with a message and a chosen exit code.
struct CommandError : std::runtime_error {
  CommandError(ExitCode exit_code, const std::string& message)
      : std::runtime_error(message), code(exit_code) {}

  ExitCode code;
};

struct InputOptions {
  std::vector<std::string> files;
  // Names of enum values; empty to change nothing.
  std::string dtype, layout;
  std::vector<int> batches;
  // Each "NAME=SIZE".
  std::vector<std::string> dimensions;
  // "I/N"; empty for all.
  std::string shard;
};

// Where the records are: behind a daemon or, with no `server`, in a database.
struct ServiceOptions {
  std::string server;
  rpc::Credentials credentials;
  std::filesystem::path database = rpc::default_database();
  // Empty where the user did not say.
  std::string device;
  // --for
  std::string device_name;
  bool all_warm = false;
  int compilers = 0;

  [[nodiscard]] std::string device_or_gpu() const { return device.empty() ? "gpu" : device; }
};

struct CommonOptions {
  InputOptions input;
  ServiceOptions service;
  bool json = false;
};

struct TuneOptions {
  double budget_seconds = 0;
  int candidates = 0;
  bool exhaustive = false, force = false, misses = false, all_candidates = false;
};

struct LookupOptions {
  bool fresh = false, all_candidates = false;
};

struct RunOptions {
  // Each "ROLE=FILE".
  std::vector<std::string> inputs;
  std::filesystem::path out;
};

struct BenchOptions {
  int iterations = 11;
  std::filesystem::path baseline, save, html;
  double threshold_percent = 5;
  bool markdown = false;
  // For the roofline; 0 to use the best that was measured.
  double peak_gb_per_s = 0, peak_tflops = 0;
};

struct CompileOptions {
  std::string target;
  std::filesystem::path out;
  bool database_named = false;
};

int problems_command(const CommonOptions& common);
int tune_command(const CommonOptions& common, const TuneOptions& options);
int lookup_command(const CommonOptions& common, const LookupOptions& options);
int run_command(const CommonOptions& common, const RunOptions& options);
int bench_command(const CommonOptions& common, const BenchOptions& options);
int compile_command(const CommonOptions& common, const CompileOptions& options);
int devices_command(const CommonOptions& common);
int check_command(const CommonOptions& common);

// The files that the build embeds, by their path from the project's root.
const std::map<std::string_view, std::string_view>& embedded_files();

// Parses the command line and runs what it names.
int dispatch(int argc, char** argv);

}  // namespace hone::cli
