// Runs a Plan: the one launcher behind the tuner and the clients.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/device.h"
#include "hone/v1/plan.pb.h"

namespace hone::gpu {

// Whether launches that the plan marks `dependent_launch` may overlap the kernel before them.
enum class Overlap { as_planned, off };

// For one thread at a time. A launch copies its arguments, so roles may be bound anew straight
// after it, during capture too.
class Launcher {
 public:
  // Loads `plan.code_object()`. Throws OverResources for a launch that the device cannot hold, and
  // std::invalid_argument for a malformed plan.
  Launcher(const Device& device, const v1::Plan& plan);
  // For a code object that is kept apart from its plan.
  Launcher(const Device& device, const v1::Plan& plan, std::string_view code_object);
  Launcher(Launcher&&) noexcept;
  Launcher& operator=(Launcher&&) noexcept;
  ~Launcher();

  // The roles that the launches take, "scratch" and "state" among them, in order of first use.
  [[nodiscard]] const std::vector<std::string>& roles() const;

  // A role that no launch takes is ignored. Throws std::invalid_argument for a pointer that is less
  // aligned than the plan needs.
  void bind(std::string_view role, const void* pointer);
  // The same, by index into roles().
  void bind(size_t index, const void* pointer);

  // Queues every launch. Allocates nothing and can be captured. Throws std::invalid_argument if a
  // role was never bound.
  void launch(StreamHandle stream, Overlap overlap = Overlap::as_planned);
  void launch(const Stream& stream, Overlap overlap = Overlap::as_planned) {
    launch(stream.handle(), overlap);
  }

  // How many blocks of the plan's launch `index` fit on one compute unit at a time.
  [[nodiscard]] int occupancy(size_t index) const;

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace hone::gpu
