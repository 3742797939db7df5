#include "tuner/runner/timer.h"

#include <algorithm>

#include "tuner/runner/mismatch.h"
#include "tuner/runner/verifier.h"

namespace hone::tuner {
namespace {

// Reading this much takes the fastest GPUs 0.1 ms, by when the host has queued the graph behind it.
constexpr int64_t kCoverBytes = int64_t{384} << 20;

int64_t evictor_bytes(const gpu::DeviceInfo& info) {
  if (info.cache_flush_bytes == 0) return kBufferAlignment;
  return aligned_size(
      std::max(info.cache_flush_bytes, std::min(kCoverBytes, info.memory_bytes / 32)));
}

bool overlaps_launches(const v1::Plan& plan) {
  return std::any_of(plan.launches().begin(), plan.launches().end(),
                     [](const v1::Launch& launch) { return launch.dependent_launch(); });
}

// The memory of one timing. A step is one entrant's turn, so entrants share their scratch.
class Bundle {
 public:
  Bundle(Workbench& bench, const Fixture& fixture, const std::vector<Entrant>& entrants, bool warm,
         int runs)
      : bench_(bench), fixture_(fixture), runs_(runs) {
    weight_stride_ = warm ? 0 : aligned_size(weight_bytes(fixture));
    // Weights so large that their copies would crowd the device evict each other in any case.
    const int64_t room = bench.device().info().memory_bytes / 8;
    copies_ =
        static_cast<int>(std::clamp<int64_t>(room / std::max<int64_t>(weight_stride_, 1), 1, runs));
    const int last = static_cast<int>(entrants.size()) - 1;
    std::vector<LiveBuffer> buffers{{fixture.output().span_bytes(), 0, last},
                                    {weight_stride_ * copies_, 0, last}};
    for (int turn = 0; turn <= last; ++turn) {
      const v1::Plan& plan = *entrants[turn].plan;
      buffers.push_back({plan.scratch_bytes(), turn, turn});
      buffers.push_back({plan.state_bytes(), 0, last});
    }
    addresses_ = bench.arena().place(buffers);
    for (int turn = 0; turn <= last; ++turn) {
      bench.paint({band_of(state(turn), entrants[turn].plan->state_bytes(), 0)});
    }
    bench.paint({band_of(output(), fixture.output().span_bytes(), device::kPoison)});
    if (weight_stride_ > 0) copy_weights();
  }

  gpu::Graph capture(gpu::Launcher& launcher, size_t turn, gpu::Overlap overlap) const {
    bind_inputs(launcher, fixture_, fixture_.data_sets().front());
    launcher.bind("output", output());
    launcher.bind("scratch", addresses_[2 + 2 * turn]);
    launcher.bind("state", state(turn));
    return {bench_.stream(), [&] {
              for (int run = 0; run < runs_; ++run) {
                if (weight_stride_ > 0) launcher.bind("weight", weights(run % copies_));
                launcher.launch(bench_.stream(), overlap);
              }
            }};
  }

  [[nodiscard]] std::string mistake() const {
    const device::Compare compare = comparison(fixture_, fixture_.data_sets().front(), output());
    const device::Findings findings = bench_.judge(compare).front();
    if (findings.wrong == 0) return "";
    return "after back-to-back launches: " +
           describe_mismatch(bench_, fixture_.output(), compare, findings);
  }

 private:
  [[nodiscard]] std::byte* output() const { return addresses_[0]; }
  [[nodiscard]] std::byte* weights(int run) const { return addresses_[1] + run * weight_stride_; }
  [[nodiscard]] std::byte* state(size_t turn) const { return addresses_[3 + 2 * turn]; }

  void copy_weights() const {
    const gpu::Stream& stream = bench_.stream();
    stream.copy(weights(0), fixture_.data_sets().front().inputs[1], weight_stride_);
    for (int done = 1; done < copies_; done *= 2) {
      stream.copy(weights(done), weights(0), std::min(done, copies_ - done) * weight_stride_);
    }
  }

  Workbench& bench_;
  const Fixture& fixture_;
  int runs_, copies_;
  int64_t weight_stride_;
  std::vector<std::byte*> addresses_;
};

}  // namespace

int64_t weight_bytes(const Fixture& fixture) {
  return fixture.problem().has_rope() ? 0 : fixture.inputs()[1].span_bytes();
}

Timer::Timer(Workbench& bench)
    : bench_(bench), evictor_(bench.device(), evictor_bytes(bench.device().info())) {
  bench.stream().fill(evictor_.data(), 1, evictor_.size());
}

std::vector<Lap> Timer::time(const Fixture& fixture, std::vector<Entrant>& entrants,
                             v1::TimingMode mode, Schedule schedule, int attempts) {
  const bool warm = mode == v1::ALL_WARM;
  const Bundle bundle(bench_, fixture, entrants, warm, schedule.bundle);
  std::vector<gpu::Graph> graphs;
  // Indices into `graphs`: as planned, and serial.
  std::vector<std::pair<size_t, size_t>> series;
  for (size_t turn = 0; turn < entrants.size(); ++turn) {
    gpu::Launcher& launcher = entrants[turn].launcher;
    const size_t serial = graphs.size();
    graphs.push_back(bundle.capture(launcher, turn, gpu::Overlap::off));
    if (overlaps_launches(*entrants[turn].plan)) {
      graphs.push_back(bundle.capture(launcher, turn, gpu::Overlap::as_planned));
    }
    series.emplace_back(graphs.size() - 1, serial);
  }

  const auto summaries = steadiest([&] { return replay(graphs, warm, schedule); }, attempts);
  std::vector<Lap> laps;
  laps.reserve(series.size());
  for (const auto& [as_planned, serial] : series) {
    laps.push_back({summaries[as_planned], summaries[serial]});
  }
  // Only overlapping runs can show a kernel that writes before it waits. The output is the last
  // entrant's, and each was screened alone.
  laps.back().mistake = bundle.mistake();
  return laps;
}

std::vector<std::vector<double>> Timer::replay(const std::vector<gpu::Graph>& graphs, bool warm,
                                               Schedule schedule) {
  const gpu::Stream& stream = bench_.stream();
  const size_t count = graphs.size() * schedule.replays;
  while (events_.size() < 2 * count) events_.emplace_back(bench_.device());
  for (size_t i = 0; i < count; ++i) {
    const gpu::Graph& graph = graphs[i % graphs.size()];
    // Either keeps the GPU busy while the timed launch is queued.
    if (warm) {
      graph.launch(stream);
    } else {
      bench_.sweep(evictor_);
    }
    events_[2 * i].record(stream);
    graph.launch(stream);
    events_[2 * i + 1].record(stream);
  }
  stream.synchronize();
  std::vector<std::vector<double>> samples(graphs.size());
  for (size_t i = 0; i < count; ++i) {
    const double replay_us = events_[2 * i + 1].microseconds_since(events_[2 * i]);
    samples[i % graphs.size()].push_back(replay_us / schedule.bundle);
  }
  return samples;
}

}  // namespace hone::tuner
