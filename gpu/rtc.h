// One compilation, written once over hipRTC's or NVRTC's table of entry points.
#pragma once

#include <fmt/core.h>

#include <memory>
#include <string>
#include <vector>

#include "gpu/compiler.h"

namespace hone::gpu {

template <class Rtc>
Compiled compile_with(const Rtc& rtc, const std::string& source,
                      const std::vector<std::string>& options) {
  const auto call = [&](const auto& entry, auto... arguments) {
    const auto result = entry.call(arguments...);
    if (result != Rtc::success) {
      throw Error(fmt::format("{}: {}", entry.name, rtc.error_string.call(result)));
    }
  };

  typename Rtc::Program program{};
  call(rtc.create, &program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const std::unique_ptr<decltype(program), decltype(rtc.destroy.call)> owner(&program,
                                                                             rtc.destroy.call);
  const auto read = [&](const auto& get_size, const auto& get) {
    size_t size = 0;
    call(get_size, program, &size);
    std::string bytes(size, '\0');
    if (size > 0) call(get, program, bytes.data());
    return bytes;
  };

  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  const auto result = rtc.compile.call(program, static_cast<int>(words.size()), words.data());

  Compiled compiled{.log = read(rtc.log_size, rtc.log)};
  std::erase(compiled.log, '\0');
  if (result == Rtc::success) {
    compiled.code_object = read(rtc.code_size, rtc.code);
  } else if (compiled.log.empty()) {
    compiled.log = rtc.error_string.call(result);
  }
  return compiled;
}

}  // namespace hone::gpu
