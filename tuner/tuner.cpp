#include "tuner/tuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "gpu/devices.h"
#include "proto/device.h"
#include "tuner/host_arrays.h"
#include "tuner/search.h"
#include "tuner/trials.h"

namespace hone::tuner {
namespace {

// Times mean nothing there, and every launch is slow.
constexpr SearchOptions kEmulatorSearch{.first_round = 3,
                                        .later_round = 0,
                                        .rounds = 0,
                                        .rounds_for_long_kernels = 0,
                                        .finalists = 1,
                                        .replays = 1};

// A message between processes holds at most 2 GiB.
constexpr int64_t kMostHostBytes = 2'000'000'000;

}  // namespace

class Tuner::Impl {
 public:
  explicit Impl(Options options) : crew(std::move(options)) {
    // The worker that lists the devices has started the driver, so it stays as the first runner.
    auto runner = std::make_unique<Pool>(kRunnerRole, 1, crew.cores);
    wire::Task task;
    task.set_list_devices(crew.options.device);
    const wire::Reply reply = runner->call({}, std::move(task));
    for (const wire::Gpu& gpu : reply.gpus()) {
      Station& station = stations_.emplace_back();
      station.gpu = gpu;
      station.runner = std::exchange(runner, nullptr);
      if (!station.runner) station.runner = std::make_unique<Pool>(kRunnerRole, 1, crew.cores);
      devices.push_back(gpu.kind());
    }
  }

  Station& least_busy(const v1::Device& kind) {
    Station* best = nullptr;
    for (Station& station : stations_) {
      if (!same_kind(station.gpu.kind(), kind)) continue;
      if (best == nullptr || station.sessions < best->sessions) best = &station;
    }
    if (best != nullptr) return *best;
    throw Unavailable(fmt::format("no {} ({}, {} compute units) is among the devices \"{}\"",
                                  kind.product(), kind.architecture(), kind.compute_units(),
                                  crew.options.device));
  }

  Session open(const v1::Problem& problem, const v1::Device& kind,
               v1::TimingMode mode = v1::COLD_WEIGHTS, const Priority& priority = {},
               const std::stop_token& stop = {}) {
    const std::lock_guard lock(choosing_);
    return {crew, least_busy(kind), crew.next_caller(priority, stop), problem, mode};
  }

  // `group` indexes records with one key.
  void remeasure(const std::vector<v1::Record>& records, const Picks& group, int replays,
                 std::vector<v1::Candidate>& results) {
    const v1::Record& first = records[group.front()];
    Session session = open(first.problem(), first.device(), first.timing_mode());
    Picks right;
    std::vector<const v1::Plan*> plans;
    double expected_us = 0;
    for (const size_t index : group) {
      v1::Candidate& result = results[index] = records[index].winner();
      if (session.output_is_empty()) continue;
      wire::Task task = session.run_task({&records[index].plan()});
      task.mutable_check()->set_screen(true);
      take_verdict(result, session.runner()->call(session.caller(), std::move(task)).results(0));
      if (result.outcome() != v1::Candidate::TIMED) continue;
      right.push_back(index);
      plans.push_back(&records[index].plan());
      expected_us = std::max(expected_us, result.timing().serial_us());
    }
    if (right.empty()) return;
    const auto verdicts = session.race(plans, expected_us, replays);
    for (size_t i = 0; i < right.size(); ++i) take_verdict(results[right[i]], verdicts[i]);
  }

  Crew crew;
  std::vector<v1::Device> devices;

 private:
  std::mutex choosing_;
  std::deque<Station> stations_;
};

Tuner::Tuner(Options options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Tuner::~Tuner() = default;

const std::vector<v1::Device>& Tuner::devices() const { return impl_->devices; }

// A search's later rounds fill only a dozen compilers, and its final none.
int Tuner::concurrency() const {
  return std::max(2 * static_cast<int>(devices().size()), 1 + impl_->crew.compilers.size() / 4);
}

void Tuner::make_room() { impl_->crew.cores.make_room(); }

v1::Provenance Tuner::provenance(const v1::Device& device) const {
  return current_provenance(impl_->least_busy(device).gpu.compiler());
}

v1::Record Tuner::tune(const Request& request) {
  Session session = impl_->open(request.problem, request.device, request.timing_mode,
                                request.priority, request.stop);
  const SearchOptions usual =
      request.device.vendor() == v1::Device::EMULATOR ? kEmulatorSearch : SearchOptions{};
  v1::Record record =
      search(session, request, request.search.value_or(impl_->crew.options.search.value_or(usual)));
  // Nothing is compiled for an empty output, and its record must not look stale.
  record.mutable_provenance()->MergeFrom(provenance(request.device));
  return record;
}

std::vector<v1::Candidate> Tuner::verify(const v1::Problem& problem, const v1::Device& device,
                                         const std::vector<kernels::Choice>& choices) {
  Session session = impl_->open(problem, device);
  Trials trials(session, choices, {.skip_duplicates = false});
  trials.evaluate(trials.in_state(Trial::State::untried));
  if (trials.out_of_memory()) std::rethrow_exception(trials.out_of_memory());
  std::vector<v1::Candidate> results;
  results.reserve(choices.size());
  for (size_t i = 0; i < choices.size(); ++i) results.push_back(std::move(trials[i].result));
  return results;
}

std::vector<v1::Candidate> Tuner::remeasure(const std::vector<v1::Record>& records, int replays) {
  if (replays < 1) throw std::invalid_argument("a timing takes at least one replay");
  std::map<std::tuple<std::string, std::string, bool>, Picks> groups;
  for (size_t i = 0; i < records.size(); ++i) {
    const v1::Record& record = records[i];
    groups[{record.problem().SerializeAsString(), record.device().SerializeAsString(),
            record.timing_mode() == v1::ALL_WARM}]
        .push_back(i);
  }
  std::vector<v1::Candidate> results(records.size());
  for (const auto& group : groups) impl_->remeasure(records, group.second, replays, results);
  return results;
}

std::vector<float> Tuner::run(const v1::Record& record, const HostInputs& inputs) {
  const Session session = impl_->open(record.problem(), record.device());
  const std::vector<Tensor> all = tensors(record.problem());
  int64_t bytes = 0;
  for (const Tensor& tensor : all) bytes += tensor.span_bytes();
  if (bytes > kMostHostBytes) {
    throw std::invalid_argument(fmt::format(
        "the tensors span {} bytes; a run on host arrays takes {} at most", bytes, kMostHostBytes));
  }
  wire::Task task = session.run_task({&record.plan()});
  for (size_t i = 0; i + 1 < all.size(); ++i) {
    task.mutable_execute()->add_inputs(pack_tensor(all[i], inputs));
  }
  if (session.output_is_empty()) return {};

  const wire::Reply reply = session.runner()->call(session.caller(), std::move(task));
  if (reply.data().empty())
    throw std::runtime_error("the kernel failed: " + reply.results(0).detail());
  return unpack_tensor(all.back(), reply.data());
}

class CrossCompiler::Impl : public Crew {
 public:
  using Crew::Crew;
};

CrossCompiler::CrossCompiler(Options options) : impl_(std::make_unique<Impl>(std::move(options))) {}
CrossCompiler::~CrossCompiler() = default;

v1::Record CrossCompiler::best_guess(const v1::Problem& problem, const v1::Device& device) {
  Station station;
  *station.gpu.mutable_kind() = device;
  Session session(*impl_, station, impl_->next_caller(), problem);
  return search(session, {.problem = problem, .device = device, .effort = v1::BEST_GUESS}, {});
}

}  // namespace hone::tuner
