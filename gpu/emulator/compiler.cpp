// Compiles kernel source to a shared object with the host's compiler.
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <system_error>

#include "gpu/emulator/file.h"
#include "gpu/vendors.h"

namespace hone::gpu::emulator {

const std::map<std::string_view, std::string_view>& embedded_files();

namespace {

// Just past the parenthesis that closes the one at `open`.
size_t past_parentheses(std::string_view text, size_t open) {
  size_t at = open;
  for (int depth = 0; at < text.size();) {
    if (text[at] == '(') ++depth;
    if (text[at++] == ')' && --depth == 0) break;
  }
  return at;
}

// An Entry for each `extern "C" __global__ void [__launch_bounds__(...)] name(`.
std::string entries_of(std::string_view source) {
  constexpr std::string_view opening = "extern \"C\" __global__ void";
  constexpr std::string_view bounds_keyword = "__launch_bounds__";
  std::string entries;
  for (size_t at = source.find(opening); at != std::string_view::npos;
       at = source.find(opening, at)) {
    const std::string_view line = source.substr(0, at).substr(source.rfind('\n', at) + 1);
    at += opening.size();
    if (line.find("//") != std::string_view::npos) continue;

    std::string_view bounds = "()";
    size_t open = source.find('(', at);
    if (source.substr(at, open - at).find(bounds_keyword) != std::string_view::npos) {
      at = past_parentheses(source, open);
      bounds = source.substr(open, at - open);
      open = source.find('(', at);
    }
    std::string name(source.substr(at, open - at));
    std::erase_if(name, [](char c) { return c == ' ' || c == '\n'; });
    entries += fmt::format(
        "HONE_EMULATOR_EXPORT const hone::emulator::Entry hone_entry_{0} =\n"
        "    hone::emulator::Signature<{0}>::entry{1};\n",
        name, bounds);
  }
  return entries;
}

constexpr int kOutputDescriptor = 3;

// Returns whether the command succeeded. It finds `output` as descriptor 3.
bool run_command(std::vector<std::string> command, const MemoryFile& input, const MemoryFile& log,
                 const MemoryFile& output) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), kOutputDescriptor);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Unavailable(fmt::format("the CPU emulator needs g++, and cannot run {}: {}", command[0],
                                  std::generic_category().message(error)));
  }

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

class HostCompiler : public Compiler {
 public:
  HostCompiler() {
    const char* chosen = std::getenv("HONE_CXX");
    if (chosen != nullptr && *chosen != '\0') program_ = chosen;
    const MemoryFile nothing;
    const MemoryFile log;
    if (!run_command({program_, "-dumpfullversion"}, nothing, log, nothing)) {
      throw Unavailable(fmt::format("{} is not a working g++: {}", program_, log.contents()));
    }
    const std::string text = log.contents();
    version_ = "g++ " + text.substr(0, text.find('\n'));
  }

  [[nodiscard]] std::string version() const override { return version_; }

  [[nodiscard]] Compiled compile(const std::string& source) const override {
    const MemoryFile input(
        fmt::format("{}{}#line 1 \"kernel.cu\"\n{}\n{}", embedded_files().at("gpu/emulator/abi.h"),
                    embedded_files().at("gpu/emulator/prelude.hip"), source, entries_of(source)));
    const MemoryFile log;
    const MemoryFile output;
    // A misaligned access traps, as it would on a GPU.
    const bool compiled = run_command({program_,
                                       "-xc++",
                                       "-",
                                       "-std=c++17",
                                       "-Og",
                                       "-w",
                                       "-pipe",
                                       "-fPIC",
                                       "-shared",
                                       "-s",
                                       "-nostdlib",
                                       "-fvisibility=hidden",
                                       "-fno-exceptions",
                                       "-fno-rtti",
                                       "-fno-threadsafe-statics",
                                       "-fno-strict-aliasing",
                                       "-fno-math-errno",
                                       "-fstack-clash-protection",
                                       "-fsanitize=alignment",
                                       "-fsanitize-undefined-trap-on-error",
                                       "-fmax-errors=10",
                                       "-Wl,-z,noseparate-code",
                                       "-lm",
                                       "-lgcc",
                                       "-o",
                                       fmt::format("/proc/self/fd/{}", kOutputDescriptor)},
                                      input, log, output);
    return {.code_object = compiled ? output.contents() : "", .log = log.contents()};
  }

 private:
  std::string program_ = "g++";
  std::string version_;
};

}  // namespace

std::unique_ptr<Compiler> open_compiler() { return std::make_unique<HostCompiler>(); }

}  // namespace hone::gpu::emulator
