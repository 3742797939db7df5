// Writes logs of a million lines, reads each, and prints the time and the peak memory so far.
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "formats/read.h"

namespace {

constexpr int kLines = 1'000'000;
constexpr int kDistinct = 1000;

std::string miopen_line(int line, int tag) {
  return fmt::format(
      "{} MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -n {} -c 96 -H 28 "
      "-W 28 -k 96 "
      "-y 3 -x 3 -p 1 -q 1 -u 1 -v 1 -l 1 -j 1 -m conv -g 96 -F 1 -t 1 -S {}",
      line, 1 + line % kDistinct, tag);
}

std::string hipblaslt_line(int line, int tag) {
  return fmt::format(
      "hipblaslt-bench --api_method c -m 1280 -n {} -k 5120 --lda 1280 --ldb 5120 --ldc 1280 --ldd "
      "1280 --stride_a 0 "
      "--stride_b 0 --stride_c 0 --stride_d 0 --alpha 1.000000 --beta 0.000000 --transA N --transB "
      "N --batch_count 1 "
      "--a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r --scale_type f32_r "
      "--bias_type f32_r "
      "--compute_type f32_r --solution_index {}",
      1 + line % kDistinct, tag);
}

// With `repeats` off, no two lines are the same text, though the problems are the same few.
void measure(const char* name, std::string (*make_line)(int, int), bool repeats) {
  const auto path = std::filesystem::temp_directory_path() / fmt::format("hone-{}.log", getpid());
  {
    std::ofstream log(path);
    for (int line = 0; line < kLines; ++line) log << make_line(line, repeats ? 0 : line) << '\n';
  }
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  hone::formats::ProblemSet problems;
  hone::formats::read_file(path, problems);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{:10} {:16} {:4} MB  {} problems  {:.2f} s ({:.2f} s of CPU)  peak {} MB\n", name,
             repeats ? "repeated lines" : "all lines differ", file_size(path) / 1'000'000,
             problems.entries().size(), taken.count(), cpu_seconds, usage.ru_maxrss / 1000);
  std::filesystem::remove(path);
}

}  // namespace

int main() {
  for (const bool repeats : {true, false}) {
    measure("MIOpen", miopen_line, repeats);
    measure("hipBLASLt", hipblaslt_line, repeats);
  }
}
