// Writes a plan: embedded headers, named constants and entry points, and how to launch those.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "hone/v1/plan.pb.h"
#include "kernels/task.h"

namespace hone::kernels {

// The body of a struct of constants. Only numbers and Hone's own names can get in.
class Constants {
 public:
  Constants& set(std::string_view name, std::integral auto value) {
    if constexpr (std::same_as<decltype(value), bool>) return flag(name, value);
    return number(name, static_cast<int64_t>(value));
  }
  Constants& alias(std::string_view name, std::string_view type);
  Constants& nest(std::string_view name, const Constants& inner);

  [[nodiscard]] std::string as_struct(std::string_view name) const;

 private:
  Constants& flag(std::string_view name, bool value);
  Constants& number(std::string_view name, int64_t value);

  std::vector<std::string> lines_;
};

v1::Argument pointer_to(std::string_view role);

struct Entry {
  std::string name;
  // Called with `inputs` and then the Destination.
  std::string function;
  // One with no role is passed as a null pointer.
  std::vector<v1::Argument> inputs;
  int64_t blocks = 0;
  int threads = 0;
  int64_t shared_bytes = 0;
  int cluster = 1;
  // Blocks that must fit a compute unit together. Saying so lifts NVIDIA's own cap on registers.
  // AMD reads it as waves a SIMD, where 1 can always be met.
  int resident = 1;
};

class PlanWriter {
 public:
  explicit PlanWriter(const Task& task);

  // `Cfg`, which starts with the types and the epilogue.
  Constants& constants() { return constants_; }
  // Adds an embedded header and what it includes, each once.
  void include(std::string_view path);
  // Comes before the launches that use it.
  void reserve(int64_t scratch_bytes, int64_t state_bytes);
  // The main kernel, which Cfg::Grid and Cfg::threads describe, and any before or after it.
  void launch(const Entry& entry);
  void launch_helper(const Entry& entry);

  v1::Plan finish();

 private:
  void write_entry(const Entry& entry, v1::Launch& launch);

  const Task& task_;
  v1::Plan plan_;
  Constants constants_;
  std::vector<std::string> included_;
  std::string headers_, entries_;
};

}  // namespace hone::kernels
