#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hone::samples {

// A program that runs until it is waited for or destroyed, and dies with the thread that made it.
class Child {
 public:
  struct End {
    // The exit code, or 128 and the signal.
    int code = 0;
    int64_t peak_bytes = 0;
  };

  // Standard output and standard error go to `log`, if one is named.
  explicit Child(std::vector<std::string> command, const std::string& log = "");
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  End wait();
  End stop(int signal);

  // Its children, living or not yet reaped.
  [[nodiscard]] std::vector<pid_t> children() const;

 private:
  pid_t pid_;
};

}  // namespace hone::samples
