#include "tests/cli/program.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <thread>
#include <utility>

namespace hone::cli {
namespace {

int exit_code_of(pid_t process) {
  int status = 0;
  waitpid(process, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

std::vector<json> Ended::rows() const {
  std::vector<json> parsed;
  std::istringstream lines(out);
  for (std::string line; std::getline(lines, line);) parsed.push_back(json::parse(line));
  return parsed;
}

std::vector<std::string> Ended::column(const char* name) const {
  std::vector<std::string> values;
  for (const json& row : rows()) values.push_back(row.value(name, ""));
  return values;
}

Program::Program() {
  write("g.jsonl", kGemm);
  write("h.jsonl", kOtherGemm);
}

Program::~Program() {
  if (daemon_ != 0) stop_daemon();
}

pid_t Program::spawn(const std::string& command) const {
  const std::string script = fmt::format(
      "cd '{0}' || exit 99; export PATH='{1}':\"$PATH\" XDG_DATA_HOME='{0}' "
      "XDG_RUNTIME_DIR='{0}'\n{2}",
      folder_.string(), std::filesystem::path(HONE_PROGRAM).parent_path().string(), command);
  const std::array<const char*, 4> arguments{"sh", "-c", script.c_str(), nullptr};
  pid_t process = 0;
  if (posix_spawnp(&process, "sh", nullptr, nullptr, const_cast<char* const*>(arguments.data()),
                   environ) != 0) {
    throw std::runtime_error("no shell");
  }
  return process;
}

Ended Program::shell(const std::string& command) {
  const int code = exit_code_of(spawn("exec </dev/null >.out 2>.err\n" + command));
  return {code, read(".out"), read(".err")};
}

void Program::start_daemon(const std::string& arguments, const std::string& client_arguments) {
  daemon_ = spawn("exec hone serve 2>daemon.log " + arguments);
  for (int attempt = 0; attempt < 300; ++attempt) {
    if (hone("devices " + client_arguments).code == 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  throw std::runtime_error("the daemon did not start: " + read("daemon.log"));
}

int Program::stop_daemon() {
  kill(daemon_, SIGTERM);
  return exit_code_of(std::exchange(daemon_, 0));
}

void Program::write(const std::string& name, const std::string& bytes) const {
  samples::write_file(folder_ / name, bytes);
}

std::string Program::read(const std::string& name) const {
  return samples::read_file(folder_ / name);
}

}  // namespace hone::cli
