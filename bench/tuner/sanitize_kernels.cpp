// Launches kernels in this process, each tensor in an allocation of exactly its size, for
// compute-sanitizer to watch. The tuner's arena would hide an overrun from it.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <map>

#include "bench/tuner/workload.h"
#include "db/store.h"
#include "gpu/compiler.h"
#include "gpu/launcher.h"
#include "kernels/kernels.h"
#include "proto/device.h"
#include "proto/problem.h"

namespace hone::bench {
namespace {

class Sampler {
 public:
  Sampler(const std::string& selector, int per_family)
      : device_(gpu::select_devices(selector).front()), stream_(device_), per_family_(per_family) {}

  void launch_winners(const std::string& database) {
    db::Store store(database, db::Access::read);
    store.read().for_each({.code_object = true}, [&](const db::Key&, const v1::Record& record) {
      if (same_kind(record.device(), kind()) && admit(record.winner().family())) {
        launch(record.problem(), record.winner().family(), record.winner().config(), record.plan());
      }
      return true;
    });
  }

  void launch_first_of_each_family(const v1::Problem& problem) {
    for (const kernels::Choice& choice : kernels::first_of_each_family(problem, kind())) {
      if (!admit(choice.family)) continue;
      v1::Plan plan = kernels::plan(problem, kind(), choice);
      const gpu::Compiled compiled = gpu::open_compiler(kind())->compile(plan.source());
      if (!compiled.ok()) throw std::runtime_error(compiled.log);
      plan.set_code_object(compiled.code_object);
      launch(problem, choice.family, format_config(choice.config), plan);
    }
  }

 private:
  [[nodiscard]] const v1::Device& kind() const { return device_.info().kind; }

  bool admit(const std::string& family) { return ++launched_[family] <= per_family_; }

  void launch(const v1::Problem& problem, const std::string& family, const std::string& config,
              const v1::Plan& plan) {
    fmt::print("{}: {} {}\n", describe(problem), family, config);
    std::fflush(stdout);
    gpu::Launcher launcher(device_, plan);
    std::vector<gpu::Buffer> buffers;
    const auto bind = [&](const std::string& role, int64_t bytes) {
      const gpu::Buffer& buffer = buffers.emplace_back(device_, std::max<int64_t>(bytes, 1));
      // What a kernel may not read before writing stays uninitialised, for initcheck.
      if (role != "output" && role != "scratch") stream_.fill(buffer.data(), 0, buffer.size());
      launcher.bind(role, buffer.data());
    };
    for (const Tensor& tensor : tensors(problem)) bind(tensor.role, tensor.span_bytes());
    bind("scratch", plan.scratch_bytes());
    bind("state", plan.state_bytes());
    launcher.launch(stream_);
    stream_.synchronize();
  }

  gpu::Device device_;
  gpu::Stream stream_;
  int per_family_;
  std::map<std::string, int> launched_;
};

}  // namespace
}  // namespace hone::bench

int main(int argc, char** argv) try {
  std::vector<std::string> files;
  std::string database;
  std::string device = "gpu";
  int per_family = 8;
  CLI::App app("Launches a sample of kernels once each; run it under compute-sanitizer.");
  app.option_defaults()->always_capture_default();
  app.require_option();
  app.add_option("FILE", files, "Problems whose first candidate of each family is launched");
  app.add_option("--db", database, "A database whose winners are launched");
  app.add_option("--device", device, "As for hone tune");
  app.add_option("--per-family", per_family, "The most kernels of one family");
  CLI11_PARSE(app, argc, argv);

  hone::bench::Sampler sampler(device, per_family);
  if (!database.empty()) sampler.launch_winners(database);
  for (const auto& entry : hone::bench::read_workloads(files)) {
    sampler.launch_first_of_each_family(entry.problem);
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
