#include "tests/server/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "tests/db/samples.h"

namespace hone::samples {
namespace {

struct ProcessState {
  char letter = 'X';
  pid_t parent = 0;
};

ProcessState state_of(const std::string& process) {
  const std::string line = read_file("/proc/" + process + "/stat");
  ProcessState state;
  std::istringstream(line.substr(line.rfind(')') + 1)) >> state.letter >> state.parent;
  return state;
}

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
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (pid_ > 0 && std::isdigit(name[0]) != 0 && state_of(name).parent == pid_) {
      found.push_back(std::stoi(name));
    }
  }
  return found;
}

bool is_running(pid_t process) {
  const char letter = state_of(std::to_string(process)).letter;
  return letter != 'X' && letter != 'Z';
}

}  // namespace hone::samples
