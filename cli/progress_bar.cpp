#include "cli/progress_bar.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "cli/output.h"

namespace hone::cli {
namespace {

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string progress_text(const v1::Progress& progress) {
  std::string text =
      fmt::format("{}/{} problems, {}", progress.results_sent(), progress.results_total(),
                  counted(progress.candidates_tried(), "candidate"));
  if (progress.has_eta_seconds()) {
    const int64_t seconds = std::llround(progress.eta_seconds());
    text += fmt::format(", ETA {}:{:02}", seconds / 60, seconds % 60);
  }
  return text;
}

}  // namespace

ProgressBar::ProgressBar() : terminal_(can_redraw()) {}

void ProgressBar::update(const v1::Progress& progress) {
  constexpr int64_t kBarColumns = 24;
  constexpr std::chrono::seconds kBetweenLines(5);
  if (terminal_) {
    const int64_t filled =
        kBarColumns * progress.results_sent() / std::max(progress.results_total(), 1);
    const std::string line =
        fmt::format("[{:<{}}] {}", std::string(filled, '#'), kBarColumns, progress_text(progress));
    // A line that wraps could not be drawn over.
    fmt::print(stderr, "\r{}\x1b[K", line.substr(0, terminal_columns() - 1));
    drawn_ = true;
  } else if (const auto now = std::chrono::steady_clock::now(); now - last_line_ >= kBetweenLines) {
    notice(progress_text(progress));
    last_line_ = now;
  }
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace hone::cli
