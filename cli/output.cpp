#include "cli/output.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "proto/device.h"

namespace hone::cli {
namespace {

[[noreturn]] void refuse_file(const char* verb, const std::filesystem::path& path, int error) {
  throw std::invalid_argument(
      fmt::format("cannot {} {}: {}", verb, path.string(), std::generic_category().message(error)));
}

}  // namespace

void print_line(std::string_view line) {
  fmt::print("{}\n", line);
  if (std::fflush(stdout) != 0) refuse_file("write", "standard output", errno);
}

void notice(std::string_view message) { fmt::print(stderr, "hone: {}\n", message); }

std::string printable(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? ' ' : c;
  return result;
}

std::string time_text(double us) { return us > 0 ? fmt::format("{:.2f}", us) : "-"; }

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string device_text(const v1::Device& device) { return printable(device_name(device)); }

std::string read_bytes(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) refuse_file("read", path, errno);
  if (std::filesystem::is_directory(path)) refuse_file("read", path, EISDIR);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_bytes(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) refuse_file("write", path, errno);
}

void require_writable(const std::filesystem::path& path) {
  if (path.empty()) return;
  if (std::filesystem::is_directory(path)) refuse_file("write", path, EISDIR);
  const auto existing = exists(path) ? path : absolute(path).parent_path();
  if (access(existing.c_str(), W_OK) != 0) refuse_file("write", path, errno);
}

}  // namespace hone::cli
