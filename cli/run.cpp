#include <fmt/format.h>

#include <algorithm>

#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "cli/session.h"
#include "formats/npy.h"
#include "proto/tensors.h"
#include "tuner/tuner.h"

namespace hone::cli {
namespace {

// As the user's array has it: a GEMM that is not batched has two dimensions.
std::vector<int64_t> array_shape(const v1::Problem& problem, const Tensor& tensor) {
  const bool lone_matrix =
      problem.has_gemm() && tensor.extents.size() == 3 && tensor.extents[0] == 1;
  return {tensor.extents.begin() + (lone_matrix ? 1 : 0), tensor.extents.end()};
}

// Dimensions of 1 move no element, so they may be added or left out.
bool same_order(std::vector<int64_t> a, std::vector<int64_t> b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

formats::Array load_array(const std::string& file, const v1::Problem& problem,
                          const Tensor& tensor) {
  const std::string bytes = read_bytes(file);
  try {
    formats::Array array = formats::parse_npy(bytes);
    if (array.integral != (tensor.role == "positions")) {
      throw std::invalid_argument(array.integral ? "must be float32 or float16" : "must be int64");
    }
    if (!same_order(array.shape, tensor.extents)) {
      throw std::invalid_argument(fmt::format("has the shape ({}), not ({})",
                                              fmt::join(array.shape, ", "),
                                              fmt::join(array_shape(problem, tensor), ", ")));
    }
    return array;
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{} ({}): {}", file, tensor.role, error.what()));
  }
}

tuner::HostInputs load_arrays(const std::vector<std::string>& bindings,
                              const v1::Problem& problem) {
  std::vector<Tensor> wanted = tensors(problem);
  wanted.pop_back();
  std::vector<std::string> roles(wanted.size());
  std::transform(wanted.begin(), wanted.end(), roles.begin(),
                 [](const Tensor& t) { return t.role; });
  std::map<std::string, std::string> files;
  for (const std::string& binding : bindings) {
    const auto [role, file] = split_binding(binding, "--in");
    if (std::find(roles.begin(), roles.end(), role) == roles.end()) {
      throw std::invalid_argument(
          fmt::format("--in {}: this problem takes {}", role, fmt::join(roles, ", ")));
    }
    if (!files.emplace(role, file).second) {
      throw std::invalid_argument(fmt::format("--in {}: given twice", role));
    }
  }
  tuner::HostInputs inputs;
  for (const Tensor& tensor : wanted) {
    if (!files.contains(tensor.role)) {
      throw std::invalid_argument(fmt::format("--in {}=FILE is missing: an array of shape ({})",
                                              tensor.role,
                                              fmt::join(array_shape(problem, tensor), ", ")));
    }
    formats::Array array = load_array(files[tensor.role], problem, tensor);
    if (array.integral) {
      inputs.positions = std::move(array.integers);
    } else {
      inputs.tensors[tensor.role] = std::move(array.reals);
    }
  }
  return inputs;
}

// The stored winner, stale or not; without one, the problem is tuned.
v1::Record winner_for(const formats::Entry& entry, const v1::Device& device,
                      ServiceOptions options) {
  v1::Result found;
  const auto keep = [&](const v1::Result& result) { found = result; };
  v1::BatchLookupRequest lookup;
  lookup.mutable_include()->set_code_object(true);
  {
    Session session(options, Session::Need::kDatabase);
    *lookup.mutable_target() = session.target();
    *lookup.mutable_target()->mutable_device() = device;
    session.lookup(lookup, {&entry, 1}, keep);
  }
  if (found.status() == v1::Result::MISS) {
    notice("no record of this problem: tuning it first");
    // The user has been told already.
    if (options.device == "auto" && device.vendor() == v1::Device::EMULATOR) options.device = "cpu";
    v1::TuneRequest request;
    *request.mutable_target() = lookup.target();
    *request.mutable_include() = lookup.include();
    ProgressBar bar;
    Session(options, Session::Need::kDevice)
        .tune(request, {&entry, 1}, keep, [&](const v1::Progress& now) { bar.update(now); });
  }
  if (!found.has_record()) throw CommandError(kFailed, found.failure().message());
  return found.record();
}

}  // namespace

int run_command(const CommonOptions& common, const RunOptions& options) {
  const Inputs inputs = read_inputs(common.input);
  if (!inputs.rejections.empty()) return kBadInput;
  if (inputs.entries.size() != 1) {
    throw std::invalid_argument(
        fmt::format("run takes one problem, not {}", inputs.entries.size()));
  }
  const formats::Entry& entry = inputs.entries.front();
  const tuner::HostInputs arrays = load_arrays(options.inputs, entry.problem);
  require_writable(options.out);

  tuner::Tuner local({.device = common.service.device_or_gpu()});
  const v1::Device& device = local.devices().front();
  notice_if_emulated(common.service.device, device);
  const std::vector<float> output = local.run(winner_for(entry, device, common.service), arrays);
  write_bytes(options.out, formats::format_npy(
                               array_shape(entry.problem, tensors(entry.problem).back()), output));
  return kDone;
}

}  // namespace hone::cli
