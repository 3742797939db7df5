#include "tests/server/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <utility>

#include "tests/tuner/processes.h"

namespace hone::samples {
namespace {

pid_t spawn(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  const pid_t pid = fork();
  if (pid < 0) throw std::runtime_error("cannot start " + command[0]);
  if (pid > 0) return pid;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (!log.empty()) {
    const int file = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
  }
  execvp(words[0], words.data());
  _exit(127);
}

}  // namespace

Child::Child(std::vector<std::string> command, const std::string& log)
    : pid_(spawn(std::move(command), log)) {}

Child::~Child() {
  if (pid_ > 0) stop(SIGKILL);
}

Child::End Child::wait() {
  int status = 0;
  rusage usage{};
  wait4(std::exchange(pid_, 0), &status, 0, &usage);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), usage.ru_maxrss * 1024};
}

Child::End Child::stop(int signal) {
  if (pid_ > 0) kill(pid_, signal);
  return wait();
}

std::vector<pid_t> Child::children() const {
  return pid_ > 0 ? test::children_of(pid_) : std::vector<pid_t>();
}

}  // namespace hone::samples
