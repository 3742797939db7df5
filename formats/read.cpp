#include "formats/read.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "formats/json.h"
#include "formats/log.h"
#include "formats/migraphx.h"
#include "formats/onnx/import.h"
#include "formats/source.h"
#include "formats/text.h"

namespace hone::formats {
namespace {

// The first few characters that are neither blank nor in a comment.
std::string opening_of(std::string_view text) {
  std::string opening;
  for (text = trimmed(text); !text.empty() && opening.size() < 3; text = trimmed(text)) {
    const bool comment = starts_comment(text);
    if (!comment) opening += text[0];
    text.remove_prefix(comment ? std::min(text.find_first_of("\r\n"), text.size()) : 1);
  }
  return opening;
}

void read_source(Source& source, ProblemSet& problems, const Dimensions& dimensions) {
  const std::string_view head = source.head();
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    throw std::invalid_argument("this is UTF-16 text: save it as UTF-8");
  }
  if (head.starts_with("\x1F\x8B")) throw std::invalid_argument("this is gzip: unpack it first");
  if (head.starts_with("version https://git-lfs")) {
    throw std::invalid_argument("this is a Git LFS pointer: fetch the file with `git lfs pull`");
  }
  // A log's lines may start with a bracket too, but not like this.
  const std::string opening = opening_of(head);
  // A model starts with its first field, the IR version, which no text does.
  if (head.starts_with('\x08')) {
    read_onnx(source, problems, dimensions);
  } else if (one_of(opening, {"[[{", "[[\""})) {
    read_migraphx(source, problems);
  } else if (opening.starts_with("{\"") || opening.starts_with("{}") || opening.starts_with("[{")) {
    read_json(source, problems);
  } else {
    read_log(source, problems);
  }
}

}  // namespace

void read_stream(std::istream& stream, const std::string& name, ProblemSet& problems,
                 const Dimensions& dimensions) {
  problems.begin_file(name);
  try {
    Source source(stream);
    read_source(source, problems, dimensions);
  } catch (const std::logic_error& error) {
    problems.reject(error.what());
  } catch (const std::ios_base::failure& error) {
    problems.reject(error.what());
  }
  if (problems.found_in_file() == 0) {
    problems.reject(
        "no problem that Hone can tune (it reads its own JSON, ONNX, MIOpenDriver, "
        "hipblaslt-bench, rocblas-bench, TunableOp, rocMLIR and the MIGraphX problem cache)");
  }
}

void read_file(const std::string& path, ProblemSet& problems, const Dimensions& dimensions) {
  if (path == "-") {
    read_stream(std::cin, "<stdin>", problems, dimensions);
    return;
  }
  std::ifstream file(path, std::ios::binary);
  std::error_code error(file ? 0 : errno, std::generic_category());
  if (file && std::filesystem::is_directory(path)) {
    error = std::make_error_code(std::errc::is_a_directory);
  }
  if (error) {
    problems.begin_file(path);
    problems.reject(error.message());
    return;
  }
  read_stream(file, path, problems, dimensions);
}

}  // namespace hone::formats
