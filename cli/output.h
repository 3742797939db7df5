// Data goes to standard output, and notices to standard error.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "hone/v1/device.pb.h"

namespace hone::cli {

// Flushes, so that a pipe sees each row as it is made. Throws if the write fails.
void print_line(std::string_view line);

void notice(std::string_view message);

// With control characters made spaces: a label stays on its line and cannot steer a terminal.
std::string printable(std::string_view text);

// "12.34", or "-" for a time that was not measured.
std::string time_text(double us);

// "1 problem", "2 problems".
std::string counted(int64_t count, std::string_view noun);

std::string device_text(const v1::Device& device);

// Both throw std::invalid_argument, naming the file and the cause.
std::string read_bytes(const std::filesystem::path& path);
void write_bytes(const std::filesystem::path& path, std::string_view bytes);

// Refuses now a path that `write_bytes` would refuse after long work. An empty one passes.
void require_writable(const std::filesystem::path& path);

}  // namespace hone::cli
