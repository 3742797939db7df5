#include "tuner/workers/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "tuner/tuner.h"
#include "tuner/workers/channel.h"
#include "tuner/workers/text.h"

namespace hone::tuner {
namespace {

// A reply ends a wait at once; ticks only pace the checks on a silent worker. Counting them instead
// of reading a clock keeps a suspended parent from blaming its workers.
constexpr int kTickMs = 100;
// Finishing a short task is cheaper than starting a new worker.
constexpr int kCancelGraceTicks = 10;
constexpr double kStartSeconds = 60;
constexpr int kExitMs = 2000;

pid_t spawn_worker(const char* role, int socket, int log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, kWorkerSocket);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, kWorkerSocket + 1);

  // A group of its own spares it the terminal's signals and lets us kill what it starts.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  const std::string parent = std::to_string(getpid());
  const std::array<const char*, 5> arguments{program_invocation_name, kWorkerFlag, role,
                                             parent.c_str(), nullptr};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, "/proc/self/exe", &files, &attributes,
                                const_cast<char* const*>(arguments.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting a worker");
  return pid;
}

}  // namespace

Process::Process(const char* role, const Cores& cores) : cores_(cores) {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  socket_ = Descriptor(ends[0], "making a worker's socket");
  const Descriptor theirs(ends[1], "making a worker's socket");
  log_ = Descriptor(memfd_create(role, MFD_CLOEXEC), "making a worker's log");
  pid_ = spawn_worker(role, theirs.get(), log_.get());
}

Process::~Process() {
  if (pid_ == 0) return;
  // An idle worker exits at the end of its input, and tidies up as it does.
  shutdown(socket_.get(), SHUT_WR);
  std::ignore = ready(POLLIN, kExitMs);
  kill_and_reap();
}

wire::Reply Process::call(const wire::Task& task, const std::stop_token& stop) {
  using Cause = WorkerLost::Cause;
  // The worker shares the log's offset.
  if (lseek(log_.get(), 0, SEEK_SET) != 0 || ftruncate(log_.get(), 0) != 0) {
    throw std::system_error(errno, std::generic_category(), "emptying a worker's log");
  }
  cores_.place(pid_);
  wire::Phase phase;
  phase.set_timeout_seconds(kStartSeconds);
  int64_t ticks = 0;
  int cancelled_ticks = 0;
  const auto give_up = [&](const auto& error) {
    kill_and_reap();
    throw error;
  };
  const Await await = [&](short events) {
    while (!ready(events, kTickMs)) {
      cores_.place(pid_);
      const bool at_fault = phase.candidate_at_fault();
      if (stop.stop_requested() && ++cancelled_ticks >= kCancelGraceTicks) give_up(Cancelled());
      if (stopped()) give_up(WorkerLost("stopped by a signal", Cause::signalled, at_fault));
      if (static_cast<double>(++ticks * kTickMs) >= phase.timeout_seconds() * 1000) {
        give_up(WorkerLost(fmt::format("no answer in {:.1f} s", phase.timeout_seconds()),
                           Cause::timed_out, at_fault));
      }
    }
  };

  wire::Reply reply;
  if (send_message(socket_.get(), task, await)) {
    while (receive_message(socket_.get(), reply, await)) {
      if (!reply.has_phase()) return reply;
      phase = reply.phase();
      ticks = 0;
    }
  }

  const int status = kill_and_reap();
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  std::string detail = last_words();
  if (signal != 0)
    detail = fmt::format("{}{}{}", strsignal(signal), detail.empty() ? "" : ": ", detail);
  if (detail.empty()) detail = fmt::format("exited with status {}", WEXITSTATUS(status));
  throw WorkerLost(detail,
                   signal == SIGKILL || signal == SIGTERM ? Cause::signalled : Cause::crashed,
                   phase.candidate_at_fault());
}

bool Process::ready(short events, int timeout_ms) const {
  pollfd entry{socket_.get(), events, 0};
  return poll(&entry, 1, timeout_ms) > 0;
}

bool Process::stopped() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid == pid_;
}

int Process::kill_and_reap() {
  kill(-pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status;
}

std::string Process::last_words() const {
  std::string text(kDetailBytes, '\0');
  text.resize(std::max<ssize_t>(pread(log_.get(), text.data(), text.size(), 0), 0));
  return as_detail(text);
}

}  // namespace hone::tuner
