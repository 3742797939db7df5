#include "gpu/launcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>

#include "gpu/runtime.h"

namespace hone::gpu {
namespace {

void require_of_plan(bool condition, std::string_view what) {
  if (!condition) throw std::invalid_argument(fmt::format("malformed plan: {}", what));
}

std::array<unsigned, 3> extents_of(const v1::Dim3& dim) {
  require_of_plan(dim.x() > 0 && dim.y() > 0 && dim.z() > 0, "an empty grid or block");
  return {static_cast<unsigned>(dim.x()), static_cast<unsigned>(dim.y()),
          static_cast<unsigned>(dim.z())};
}

LaunchShape shape_of(const v1::Launch& launch) {
  require_of_plan(launch.shared_bytes() >= 0, "negative shared memory");
  LaunchShape shape{.grid = extents_of(launch.grid()),
                    .block = extents_of(launch.block()),
                    .shared_bytes = static_cast<unsigned>(launch.shared_bytes()),
                    .cluster_blocks = static_cast<unsigned>(std::max(launch.cluster_blocks(), 1))};
  require_of_plan(shape.grid[0] % shape.cluster_blocks == 0, "clusters do not divide the grid");
  for (const v1::Argument& argument : launch.arguments()) {
    shape.argument_bytes.push_back(argument.has_tensor_map() ? sizeof(EncodedTensorMap)
                                                             : sizeof(void*));
  }
  return shape;
}

// What the encoders rely on to stay inside the lists. They check the values themselves.
void check_structure(const v1::TensorMap& map) {
  const int rank = map.extents_size();
  require_of_plan(rank >= 1 && rank <= kMaxTensorMapRank, "a tensor map's rank");
  require_of_plan(map.strides_bytes_size() == rank - 1 && map.element_strides_size() == rank,
                  "a tensor map's strides do not match its rank");
  require_of_plan(map.element_bytes() == 2 || map.element_bytes() == 4, "a tensor map's type");
  const int swizzle = map.swizzle_bytes();
  require_of_plan(swizzle == 0 || swizzle == 32 || swizzle == 64 || swizzle == 128,
                  "a tensor map's swizzle");
  if (map.has_im2col()) {
    require_of_plan(map.im2col().lower_corner_size() == rank - 2 &&
                        map.im2col().upper_corner_size() == rank - 2,
                    "a tensor map's corners do not match its rank");
  } else {
    require_of_plan(map.box_size() == rank, "a tensor map's box does not match its rank");
  }
}

}  // namespace

// Each launch's argument array points into `bindings` and `maps`, so a launch assembles nothing.
struct Launcher::Loaded {
  struct Binding {
    void* pointer = nullptr;
    uintptr_t alignment_bytes = 1;
    bool bound = false;
  };
  struct Map {
    EncodedTensorMap encoded;
    v1::TensorMap layout;
    const Binding* binding;
    std::optional<void*> encoded_for;
  };
  struct Step {
    void* function;
    LaunchShape shape;
    bool dependent;
    std::vector<void*> arguments;
  };

  std::shared_ptr<Runtime> runtime;
  std::optional<Module> module;
  std::vector<std::string> roles;
  std::deque<Binding> bindings;
  size_t unbound = 0;
  std::deque<Map> maps;
  std::vector<Step> steps;

  [[nodiscard]] size_t index_of(std::string_view role) const {
    return std::find(roles.begin(), roles.end(), role) - roles.begin();
  }

  void* add(const v1::Argument& argument, int tensor_alignment_bytes) {
    const std::string& role = argument.role();
    const size_t index = index_of(role);
    if (index == roles.size()) {
      const int alignment = role == "scratch" || role == "state" ? 16 : tensor_alignment_bytes;
      roles.push_back(role);
      bindings.push_back({.alignment_bytes = static_cast<uintptr_t>(std::max(alignment, 1))});
      ++unbound;
    }
    Binding& binding = bindings[index];
    if (!argument.has_tensor_map()) return static_cast<void*>(&binding.pointer);
    check_structure(argument.tensor_map());
    maps.push_back({.layout = argument.tensor_map(), .binding = &binding});
    return &maps.back().encoded;
  }
};

Launcher::Launcher(const Device& device, const v1::Plan& plan)
    : Launcher(device, plan, plan.code_object()) {}

Launcher::Launcher(const Device& device, const v1::Plan& plan, std::string_view code_object)
    : loaded_(std::make_unique<Loaded>()) {
  loaded_->runtime = device.runtime();
  if (plan.launches().empty()) return;

  const Module& module = loaded_->module.emplace(device, code_object);
  for (const v1::Launch& launch : plan.launches()) {
    Loaded::Step step{module.function(launch.entry()), shape_of(launch), launch.dependent_launch()};
    loaded_->runtime->prepare(step.function, step.shape);
    for (const v1::Argument& argument : launch.arguments()) {
      step.arguments.push_back(loaded_->add(argument, plan.alignment_bytes()));
    }
    loaded_->steps.push_back(std::move(step));
  }
}

Launcher::Launcher(Launcher&&) noexcept = default;
Launcher& Launcher::operator=(Launcher&&) noexcept = default;
Launcher::~Launcher() = default;

const std::vector<std::string>& Launcher::roles() const { return loaded_->roles; }

void Launcher::bind(std::string_view role, const void* pointer) {
  const size_t index = loaded_->index_of(role);
  if (index < loaded_->roles.size()) bind(index, pointer);
}

void Launcher::bind(size_t index, const void* pointer) {
  Loaded::Binding& binding = loaded_->bindings.at(index);
  if (reinterpret_cast<uintptr_t>(pointer) % binding.alignment_bytes != 0) {
    throw std::invalid_argument(fmt::format("{} at {} is not aligned to {} bytes",
                                            loaded_->roles[index], pointer,
                                            binding.alignment_bytes));
  }
  binding.pointer = const_cast<void*>(pointer);
  if (!binding.bound) --loaded_->unbound;
  binding.bound = true;
}

void Launcher::launch(StreamHandle stream, Overlap overlap) {
  Loaded& loaded = *loaded_;
  for (size_t index = 0; loaded.unbound > 0; ++index) {
    if (!loaded.bindings[index].bound) {
      throw std::invalid_argument("no pointer was given for " + loaded.roles[index]);
    }
  }
  for (Loaded::Map& map : loaded.maps) {
    if (map.encoded_for == map.binding->pointer) continue;
    loaded.runtime->encode(map.encoded, map.layout, map.binding->pointer);
    map.encoded_for = map.binding->pointer;
  }
  for (Loaded::Step& step : loaded.steps) {
    loaded.runtime->launch(step.function, step.shape, step.dependent && overlap != Overlap::off,
                           step.arguments.data(), stream);
  }
}

int Launcher::occupancy(size_t index) const {
  const Loaded::Step& step = loaded_->steps.at(index);
  return loaded_->runtime->occupancy(step.function, step.shape);
}

}  // namespace hone::gpu
