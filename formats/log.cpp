#include "formats/log.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <utility>

#include "formats/lines.h"
#include "formats/text.h"

namespace hone::formats {
namespace {

constexpr size_t kMaxCommandBytes = size_t{64} << 10;
constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

enum class Dialect { kNone, kMiopen, kHipblaslt, kRocblas, kTunableOp, kConvolution, kRocmlirGemm };

struct Command {
  Dialect dialect = Dialect::kNone;
  // Without the log's prefix, which differs from line to line.
  std::string_view text;
};

// Several times faster than string_view::find on lines where the first letter is common.
size_t position_of(std::string_view line, std::string_view part) {
  const void* found =
      line.empty() ? nullptr : memmem(line.data(), line.size(), part.data(), part.size());
  return found == nullptr ? kNowhere : static_cast<const char*>(found) - line.data();
}

size_t start_of_word(std::string_view line, size_t end) {
  while (end > 0 &&
         (std::isalnum(static_cast<unsigned char>(line[end - 1])) != 0 || line[end - 1] == '_')) {
    --end;
  }
  return end;
}

bool is_convolution_word(std::string_view word) {
  const std::string text = lowered(word);
  return text == "conv" || text.starts_with("convfp") || text.starts_with("convbf") ||
         text.starts_with("convint");
}

// A line with no program name: flags alone, or after a word such as "convfp16".
Command find_bare_command(std::string_view line) {
  size_t dash = line.find('-');
  const auto starts_flag = [&] {
    return (dash == 0 || holds(" \t\"';,", line.substr(dash - 1, 1))) && dash + 1 < line.size() &&
           (line[dash + 1] == '-' || std::isalpha(static_cast<unsigned char>(line[dash + 1])) != 0);
  };
  while (dash != kNowhere && !starts_flag()) dash = line.find('-', dash + 1);
  if (dash == kNowhere) return {};

  const size_t word_end = line.substr(0, dash).find_last_not_of(" \t") + 1;
  const size_t word = start_of_word(line, word_end);
  if (is_convolution_word(line.substr(word, word_end - word))) {
    return {Dialect::kConvolution, line.substr(word)};
  }
  // Other programs take -m, -n and -k too, so after a prefix only rocMLIR's own flags will do.
  const std::string_view flags = line.substr(dash);
  const auto has = [&](std::string_view flag) { return holds(flags, flag); };
  const bool own_flags = has("-transA ") || has("-transB ") || has("-transQ ");
  const bool own_field = dash == 0 || holds("\t;,", line.substr(dash - 1, 1));
  if (flags[1] == '-' || !(own_flags || own_field)) return {};
  if (has("-H ") && has("-W ")) return {Dialect::kConvolution, flags};
  if (own_flags || (has("-m ") && has("-n ") && has("-k "))) return {Dialect::kRocmlirGemm, flags};
  return {};
}

Command find_command(std::string_view line) {
  Command command;
  // The first program on the line: a later one is found in what its command leaves over.
  size_t first = line.size();
  for (const auto& [name, dialect] :
       {std::pair<std::string_view, Dialect>{"MIOpenDriver", Dialect::kMiopen},
        {"hipblaslt-bench", Dialect::kHipblaslt},
        {"rocblas-bench", Dialect::kRocblas}}) {
    const size_t at = position_of(line.substr(0, first), name);
    if (at == kNowhere) continue;
    first = at;
    command = {dialect, line.substr(at)};
  }
  if (command.dialect != Dialect::kNone) return command;
  if (const size_t at = position_of(line, "TunableOp_"); at != kNowhere) {
    const size_t start = start_of_word(line, at);
    if (holds(line.substr(start, at - start), "Gemm"))
      return {Dialect::kTunableOp, line.substr(start)};
  }
  return find_bare_command(line);
}

// Takes a word that is not a flag off the front of `text`.
std::string_view take_word(std::string_view& text) {
  text = trimmed(text);
  if (text.starts_with('-')) return {};
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(word.size());
  return word;
}

// Leaves in `command.text` whatever follows the command on its line.
ParsedLine parse_command(Command& command) {
  std::string_view text = std::exchange(command.text, {});

  if (command.dialect == Dialect::kTunableOp) return parse_tunableop(text);
  std::string_view word = take_word(text);
  if (command.dialect == Dialect::kMiopen) word = take_word(text);
  // A log may also just mention a program.
  if (!trimmed(text).starts_with('-')) return {};

  Flags flags(text);
  command.text = flags.rest();
  if (flags.empty() || flags.has({"-h", "--help", "--version"})) return {};
  switch (command.dialect) {
    case Dialect::kHipblaslt:
      return parse_hipblaslt(flags);
    case Dialect::kRocblas:
      return parse_rocblas(flags);
    case Dialect::kRocmlirGemm:
      return parse_rocmlir_gemm(flags);
    default:
      return parse_convolution(word, flags);
  }
}

void read_commands(Command command, ProblemSet& problems, Reading& reading) {
  if (command.text.size() > kMaxCommandBytes) {
    throw std::invalid_argument(fmt::format("a command is limited to {} bytes", kMaxCommandBytes));
  }
  for (; command.dialect != Dialect::kNone; command = find_command(command.text)) {
    try {
      const ParsedLine parsed = parse_command(command);
      for (const v1::Problem& problem : parsed.problems) problems.add(problem, reading);
      reading.notices.insert(reading.notices.end(), parsed.notices.begin(), parsed.notices.end());
    } catch (const Unsupported& reason) {
      reading.skip(reason.what());
    }
  }
}

// `line` and the lines that continue it, with the no-break spaces of a web page made plain.
std::string joined_command(std::string_view line, Source& source) {
  std::string text(line);
  while (text.ends_with('\\') && text.size() <= kMaxCommandBytes) {
    text.back() = ' ';
    text += trimmed(source.next_line().value_or(""));
  }
  for (size_t at = text.find(kNoBreakSpace); at != kNowhere; at = text.find(kNoBreakSpace, at)) {
    text.replace(at, kNoBreakSpace.size(), kNoBreakSpace.size(), ' ');
  }
  return text;
}

bool is_json_problem(std::string_view line) {
  return line.starts_with('{') && holds(line, "\"dtype\"") &&
         (holds(line, "\"conv\"") || holds(line, "\"gemm\"") || holds(line, "\"rope\""));
}

}  // namespace

void read_log_line(std::string_view line, ProblemSet& problems, Reading& reading) {
  read_commands(find_command(line), problems, reading);
}

void read_log(Source& source, ProblemSet& problems) {
  ReadingCache cache;
  std::string joined;
  const Reading other_text{.notices = {"ignored: lines of other text"}};
  while (const auto next = source.next_line()) {
    const int64_t number = source.line_number();
    std::string_view line = trimmed(*next);
    if (line.empty() || starts_comment(line)) continue;
    if (line.ends_with('\\') || holds(line, kNoBreakSpace)) {
      joined = joined_command(line, source);
      line = joined;
    }
    const Command command = find_command(line);
    if (command.dialect != Dialect::kNone) {
      const auto parse = [&](Reading& reading) { read_commands(command, problems, reading); };
      problems.record(cache.get(command.text, parse), number);
    } else if (is_json_problem(line)) {
      problems.reject("JSON after other text: remove that text or start its lines with #", number);
      return;
    } else if (!holds(line.substr(0, 12), "Validator")) {
      problems.record(other_text);
    }
  }
}

}  // namespace hone::formats
