#include "client/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "gpu/runtime.h"
#include "proto/device.h"
#include "proto/digest.h"
#include "proto/problem.h"

namespace hone::client {
namespace {

gpu::Launcher load(const gpu::Device& device, const v1::Result& result) {
  if (!result.has_record()) {
    throw std::invalid_argument("there is no kernel: " + (result.has_failure()
                                                              ? result.failure().message()
                                                              : "the problem has not been tuned"));
  }
  const v1::Record& record = result.record();
  if (!same_kind(record.device(), device.info().kind)) {
    throw std::invalid_argument(fmt::format("the kernel is for {}, not for {}",
                                            device_name(record.device()),
                                            device_name(device.info().kind)));
  }
  const v1::Plan& plan = record.plan();
  if (!plan.code_object().empty() && digest(plan.code_object()) != plan.code_digest()) {
    throw std::invalid_argument("the code object does not match its digest");
  }
  device.make_current();
  return {device, plan};
}

}  // namespace

Kernel::Kernel(const gpu::Device& device, const v1::Result& result, Scratch scratch)
    : device_(device),
      launcher_(load(device, result)),
      tensors_(hone::tensors(canonical(result.record().problem()))),
      state_bytes_(result.record().plan().state_bytes()),
      owned_scratch_bytes_(result.record().plan().scratch_bytes()) {
  if (scratch == Scratch::from_caller && owned_scratch_bytes_ > 0) {
    const auto bytes = static_cast<int64_t>(std::exchange(owned_scratch_bytes_, 0));
    tensors_.push_back({.role = "scratch", .element_bytes = 1, .extents = {bytes}, .strides = {1}});
  }
  const std::vector<std::string>& roles = launcher_.roles();
  for (const Tensor& tensor : tensors_) {
    slots_.push_back(std::find(roles.begin(), roles.end(), tensor.role) - roles.begin());
  }
  launcher_.bind("state", nullptr);
  launcher_.bind("scratch", nullptr);
  if (state_bytes_ + owned_scratch_bytes_ > 0) add_workspace();
}

void Kernel::add_workspace() {
  device_.runtime()->beside_capture([&] {
    Workspace workspace{{device_, state_bytes_}, {device_, owned_scratch_bytes_}};
    const gpu::Stream stream(device_);
    stream.fill(workspace.state.data(), 0, state_bytes_);
    stream.synchronize();
    workspaces_.push_back(std::move(workspace));
  });
}

const Kernel::Workspace& Kernel::workspace_for(gpu::StreamHandle stream) {
  for (size_t i = 0; i < claimed_workspaces_; ++i) {
    if (workspaces_[i].stream == stream) return workspaces_[i];
  }
  if (claimed_workspaces_ == workspaces_.size()) add_workspace();
  Workspace& workspace = workspaces_[claimed_workspaces_++];
  workspace.stream = stream;
  return workspace;
}

void Kernel::bind(size_t tensor, const void* pointer) {
  if (pointer == nullptr && tensors_[tensor].elements() > 0) {
    throw std::invalid_argument("no pointer was given for " + tensors_[tensor].role);
  }
  if (slots_[tensor] < launcher_.roles().size()) launcher_.bind(slots_[tensor], pointer);
}

void Kernel::launch_bound(gpu::StreamHandle stream) {
  if (!workspaces_.empty()) {
    const Workspace& workspace = workspace_for(stream);
    launcher_.bind("state", workspace.state.data());
    if (owned_scratch_bytes_ > 0) launcher_.bind("scratch", workspace.scratch.data());
  }
  launcher_.launch(stream);
}

void Kernel::launch(gpu::StreamHandle stream, std::initializer_list<Argument> arguments) {
  const std::lock_guard lock(mutex_);
  for (const Argument& argument : arguments) {
    const auto named = [&](const Tensor& tensor) { return tensor.role == argument.role; };
    if (std::none_of(tensors_.begin(), tensors_.end(), named) && argument.role != "scratch") {
      throw std::invalid_argument(fmt::format("the problem has no tensor \"{}\"", argument.role));
    }
  }
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const auto named = [&](const Argument& argument) { return argument.role == tensors_[i].role; };
    const Argument* found = std::find_if(arguments.begin(), arguments.end(), named);
    bind(i, found == arguments.end() ? nullptr : found->pointer);
  }
  launch_bound(stream);
}

void Kernel::launch_in_order(gpu::StreamHandle stream, std::span<const void* const> pointers) {
  if (pointers.size() != tensors_.size()) {
    throw std::invalid_argument(
        fmt::format("the kernel takes {} pointers, not {}", tensors_.size(), pointers.size()));
  }
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < pointers.size(); ++i) bind(i, pointers[i]);
  launch_bound(stream);
}

}  // namespace hone::client
