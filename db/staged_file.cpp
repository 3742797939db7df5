#include "db/staged_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <random>
#include <stdexcept>
#include <system_error>

namespace hone::db {
namespace {

constexpr std::array kInterruptions{SIGINT, SIGTERM, SIGHUP};

// A signal handler can reach only globals. A staged database has SQLite's files beside it.
std::array<std::string, 4> staged_names;

void remove_staged() {
  for (const std::string& name : staged_names) unlink(name.c_str());
}

void remove_staged_and_die(int signal) {
  remove_staged();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Leaves other handlers alone, and a signal that is ignored, as under nohup.
void swap_handlers(void (*from)(int), void (*to)(int)) {
  for (const int signal : kInterruptions) {
    if (const auto was = std::signal(signal, to); was != from) std::signal(signal, was);
  }
}

[[noreturn]] void cannot_write(const std::filesystem::path& file) {
  throw std::invalid_argument(
      fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(errno)));
}

// The file behind any links.
std::filesystem::path replaceable(const std::filesystem::path& destination) {
  if (exists(destination) && !is_regular_file(destination)) {
    throw std::invalid_argument(destination.string() + " is not a regular file");
  }
  auto file = weakly_canonical(absolute(destination));
  if (std::filesystem::exists(file.string() + "-wal")) {
    throw std::invalid_argument(destination.string() + " is a database in use");
  }
  return file;
}

}  // namespace

StagedFile::StagedFile(const std::filesystem::path& destination)
    : destination_(replaceable(destination)),
      staged_(destination_.parent_path() /
              fmt::format(".hone-{:08x}.tmp", std::random_device()())) {
  const int file = open(staged_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) cannot_write(destination);
  close(file);
  const std::string name = staged_;
  staged_names = {name, name + "-wal", name + "-shm", name + "-journal"};
  swap_handlers(SIG_DFL, remove_staged_and_die);
}

StagedFile::~StagedFile() {
  remove_staged();
  swap_handlers(remove_staged_and_die, SIG_DFL);
}

void StagedFile::publish() {
  // A file that is replaced keeps its permissions, which may be what keeps it private.
  if (exists(destination_)) permissions(staged_, status(destination_).permissions());
  const int file = open(staged_.c_str(), O_RDONLY | O_CLOEXEC);
  const bool synced = file >= 0 && fsync(file) == 0;
  close(file);
  if (!synced || std::rename(staged_.c_str(), destination_.c_str()) != 0)
    cannot_write(destination_);
}

}  // namespace hone::db
