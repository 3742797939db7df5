#pragma once

#include <chrono>

#include "hone/v1/service.pb.h"

namespace hone::cli {

// On standard error: a bar on a terminal, and elsewhere a plain line every few seconds.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void update(const v1::Progress& progress);
  // Makes way for other output, until the next update.
  void clear();

 private:
  bool terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point last_line_ = std::chrono::steady_clock::now();
};

}  // namespace hone::cli
