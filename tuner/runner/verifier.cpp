#include "tuner/runner/verifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "tuner/runner/mismatch.h"

namespace hone::tuner {
namespace {

// All that a plan may assume of scratch and state.
constexpr int64_t kWorkspaceAlignment = 16;

// What scratch holds before each launch: NaN, a large number, nearly zero, and all ones.
constexpr std::array<device::u16, kVerifyLaunches> kDirt{device::kPoison, 0x4b4b, 0x0001, 0xffff};

struct Pass {
  const DataSet* set;
  // The operand whose buffer is also the output.
  std::optional<size_t> in_place;
  // It runs on the first pass's data, and must give the same bits.
  bool repeat = false;
};

std::vector<Pass> passes_for(const Fixture& fixture) {
  std::optional<size_t> first_residual;
  std::optional<size_t> last_residual;
  size_t operand = 2;
  for (const auto& step : fixture.problem().epilogue()) {
    if (!takes_tensor(step.op())) continue;
    if (step.op() != v1::EpilogueStep::BIAS) {
      first_residual = first_residual.value_or(operand);
      last_residual = operand;
    }
    ++operand;
  }
  const auto& sets = fixture.data_sets();
  std::vector<Pass> passes;
  passes.reserve(kVerifyLaunches);
  for (const DataSet& set : sets) passes.push_back({&set});
  if (last_residual != first_residual) passes.back().in_place = last_residual;
  passes.push_back({&sets.front(), first_residual, true});
  return passes;
}

class Verification {
 public:
  Verification(Workbench& bench, const Fixture& fixture, const v1::Plan& plan,
               gpu::Launcher& launcher)
      : bench_(bench),
        fixture_(fixture),
        launcher_(launcher),
        output_{"output", nullptr, fixture.output().span_bytes()},
        scratch_{"scratch", nullptr, plan.scratch_bytes()},
        state_{"state", nullptr, plan.state_bytes()},
        start_(bench.device()),
        end_(bench.device()) {
    const auto rooms = bench.arena().place({{guarded_size(output_.bytes)},
                                            {guarded_size(scratch_.bytes)},
                                            {guarded_size(state_.bytes)}});
    aligned_output_ = rooms[0] + kGuardBytes;
    scratch_.data = rooms[1] + kGuardBytes + kWorkspaceAlignment;
    state_.data = rooms[2] + kGuardBytes + kWorkspaceAlignment;
    bench.paint({state_.before(), state_.all(0), state_.after()});
  }

  Verdict run() {
    Verdict verdict{"", INFINITY};
    const std::vector<Pass> passes = passes_for(fixture_);
    for (size_t i = 0; i < passes.size(); ++i) {
      const Pass& pass = passes[i];
      launch(pass, kDirt.at(i));
      const std::string mistake = judge(pass);
      if (!mistake.empty()) return {fmt::format("launch {}, {}: {}", i + 1, name(pass), mistake)};
      verdict.launch_us = std::min(verdict.launch_us, end_.microseconds_since(start_));
    }
    if (!fixture_.intact()) return {"wrote to an input, or far outside its buffers"};
    return verdict;
  }

 private:
  struct Region {
    const char* role;
    std::byte* data;
    int64_t bytes;

    [[nodiscard]] device::Band all(device::u16 value) const { return band_of(data, bytes, value); }
    [[nodiscard]] device::Band before() const {
      return band_of(data - kGuardBytes, kGuardBytes, device::kPoison);
    }
    [[nodiscard]] device::Band after() const {
      return band_of(data + bytes + bytes % 2, kGuardBytes, device::kPoison);
    }
    [[nodiscard]] device::Band with_guards() const {
      return band_of(data - kGuardBytes, bytes + 2 * kGuardBytes, device::kPoison);
    }
  };

  [[nodiscard]] std::string name(const Pass& pass) const {
    std::string text = pass.set->name;
    if (pass.set->shift_bytes != 0) text += fmt::format(" aligned to {}", pass.set->shift_bytes);
    if (pass.in_place) text += " in place over " + fixture_.inputs()[*pass.in_place].role;
    return text;
  }

  void launch(const Pass& pass, device::u16 dirt) {
    const gpu::Stream& stream = bench_.stream();
    output_.data = aligned_output_ + pass.set->shift_bytes;
    bench_.paint({output_.with_guards(), scratch_.before(), scratch_.all(dirt), scratch_.after()});
    bind_inputs(launcher_, fixture_, *pass.set);
    for (const Region& region : {output_, scratch_, state_})
      launcher_.bind(region.role, region.data);
    if (pass.in_place) {
      stream.copy(output_.data, pass.set->inputs[*pass.in_place], output_.bytes);
      launcher_.bind(fixture_.inputs()[*pass.in_place].role, output_.data);
    }
    start_.record(stream);
    launcher_.launch(stream);
    end_.record(stream);
  }

  std::string judge(const Pass& pass) {
    const std::array<Region, 3> regions{output_, scratch_, state_};
    std::vector<device::Band> bands{state_.all(0)};
    for (const Region& region : regions)
      bands.insert(bands.end(), {region.before(), region.after()});
    const device::Compare compare = comparison(fixture_, *pass.set, output_.data);
    const std::vector<device::Findings> findings = bench_.judge(compare, bands);

    if (findings[0].wrong)
      return describe_mismatch(bench_, fixture_.output(), compare, findings[0]);
    for (size_t b = 0; b < bands.size(); ++b) {
      const device::Findings& found = findings[1 + b];
      if (found.wrong == 0) continue;
      const Region& region = b == 0 ? state_ : regions.at((b - 1) / 2);
      const auto* first = reinterpret_cast<std::byte*>(bands[b].data + ~found.first_inverted);
      return fmt::format("{} {} bytes of {}: {} 16-bit words from offset {}",
                         b == 0 ? "did not zero again the" : "wrote outside the", region.bytes,
                         region.role, found.wrong, first - region.data);
    }

    const device::u64 checksum = checksum_of(findings[0]);
    if (!first_checksum_) first_checksum_ = checksum;
    if (pass.repeat && checksum != first_checksum_ && !fixture_.problem().allow_atomics()) {
      return "within the bounds, but not the same bits as launch 1";
    }
    return "";
  }

  Workbench& bench_;
  const Fixture& fixture_;
  gpu::Launcher& launcher_;
  Region output_, scratch_, state_;
  std::byte* aligned_output_ = nullptr;
  gpu::Event start_, end_;
  std::optional<device::u64> first_checksum_;
};

}  // namespace

void bind_inputs(gpu::Launcher& launcher, const Fixture& fixture, const DataSet& set) {
  for (size_t i = 0; i < set.inputs.size(); ++i) {
    launcher.bind(fixture.inputs()[i].role, set.inputs[i]);
  }
}

Verdict verify_plan(Workbench& bench, const Fixture& fixture, const v1::Plan& plan,
                    gpu::Launcher& launcher) {
  return Verification(bench, fixture, plan, launcher).run();
}

}  // namespace hone::tuner
