// Times whole plans as graphs of back-to-back runs, with the events outside the graph.
#pragma once

#include <string>
#include <vector>

#include "gpu/launcher.h"
#include "hone/v1/record.pb.h"
#include "tuner/runner/fixture.h"
#include "tuner/runner/sampling.h"

namespace hone::tuner {

struct Entrant {
  const v1::Plan* plan;
  gpu::Launcher launcher;
};

struct Lap {
  Summary as_planned, serial;
  // What was wrong with the output after the runs overlapped, if anything.
  std::string mistake;
};

// 0 for a problem without weights.
int64_t weight_bytes(const Fixture& fixture);

class Timer {
 public:
  explicit Timer(Workbench& bench);

  // Replays take turns, so that a drifting clock favours no entrant. Disturbed timings are repeated
  // up to `attempts` times in all.
  std::vector<Lap> time(const Fixture& fixture, std::vector<Entrant>& entrants, v1::TimingMode mode,
                        Schedule schedule, int attempts);

 private:
  std::vector<std::vector<double>> replay(const std::vector<gpu::Graph>& graphs, bool warm,
                                          Schedule schedule);

  Workbench& bench_;
  gpu::Buffer evictor_;
  std::vector<gpu::Event> events_;
};

}  // namespace hone::tuner
