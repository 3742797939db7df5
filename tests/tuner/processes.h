// What /proc says of other processes.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace hone::test {

struct ProcessStatus {
  // As ps shows it. One that is gone counts as dead.
  char state = 'X';
  pid_t parent = 0;
};

inline ProcessStatus status_of(pid_t process) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), line);
  ProcessStatus status;
  std::istringstream(line.substr(line.rfind(')') + 1)) >> status.state >> status.parent;
  return status;
}

inline bool is_running(pid_t process) {
  const char state = status_of(process).state;
  return state != 'X' && state != 'Z';
}

// Living, or not yet reaped.
inline std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const pid_t process = std::atoi(entry.path().filename().c_str());
    if (process > 0 && status_of(process).parent == parent) children.push_back(process);
  }
  return children;
}

}  // namespace hone::test
