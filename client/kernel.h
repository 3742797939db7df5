// A tuned kernel, loaded on a device and launched on the caller's stream and pointers.
#pragma once

#include <initializer_list>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "gpu/launcher.h"
#include "hone/v1/service.pb.h"
#include "proto/tensors.h"

namespace hone::client {

// Who provides the memory that a plan may need between its launches.
enum class Scratch { owned, from_caller };

// Any number of threads and streams may share one. It must outlive the graphs that capture it.
class Kernel {
 public:
  struct Argument {
    std::string_view role;
    const void* pointer;
  };

  // Makes `device` current. Throws std::invalid_argument if the result has no kernel, has one for
  // another kind of device, or lacks its code object.
  Kernel(const gpu::Device& device, const v1::Result& result, Scratch scratch = Scratch::owned);

  [[nodiscard]] const gpu::Device& device() const { return device_; }

  // What a launch takes, in order: the problem's inputs, the epilogue's operands, the output and,
  // with Scratch::from_caller and a plan that needs any, "scratch" as so many bytes.
  [[nodiscard]] const std::vector<Tensor>& tensors() const { return tensors_; }

  // Queues the kernel; it can be captured. The device must be current. Throws
  // std::invalid_argument for a missing, null or misaligned pointer.
  //
  // A plan with a workspace has one for each stream. The first is allocated on loading, and any
  // other at the first launch on its stream. Nothing else allocates.
  void launch(gpu::StreamHandle stream, std::initializer_list<Argument> arguments);
  // The same, with one pointer for each of tensors().
  void launch_in_order(gpu::StreamHandle stream, std::span<const void* const> pointers);

 private:
  struct Workspace {
    gpu::Buffer state, scratch;
    gpu::StreamHandle stream = nullptr;
  };

  void add_workspace();
  const Workspace& workspace_for(gpu::StreamHandle stream);
  void bind(size_t tensor, const void* pointer);
  void launch_bound(gpu::StreamHandle stream);

  gpu::Device device_;
  gpu::Launcher launcher_;
  std::vector<Tensor> tensors_;
  // Each tensor's index among the launcher's roles, or their number if no launch takes it.
  std::vector<size_t> slots_;
  size_t state_bytes_, owned_scratch_bytes_;

  std::mutex mutex_;
  std::vector<Workspace> workspaces_;
  size_t claimed_workspaces_ = 0;
};

}  // namespace hone::client
