#include "formats/json.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include "formats/text.h"

namespace hone::formats {
namespace {

constexpr size_t kMaxObjectBytes = size_t{64} << 10;

v1::Problem parse_problem(const std::string& text) {
  if (text.size() > kMaxObjectBytes) {
    throw std::invalid_argument(fmt::format("a problem is limited to {} bytes", kMaxObjectBytes));
  }
  google::protobuf::util::JsonParseOptions options;
  options.case_insensitive_enum_parsing = true;
  v1::Problem problem;
  const auto status = google::protobuf::util::JsonStringToMessage(text, &problem, options);
  if (status.ok()) return problem;
  // Syntax errors quote the text on further lines.
  const std::string message(status.message());
  const size_t end = message.find('\n');
  if (end == std::string::npos) throw std::invalid_argument(message);
  const std::string_view near = std::string_view(message).substr(end + 1);
  throw std::invalid_argument(fmt::format(
      "not JSON, near '{}': {}", excerpt(near.substr(0, near.find('\n'))), message.substr(0, end)));
}

// Cuts the text into its outermost objects, so that each has a line number, a broken one spares
// the others, and memory does not grow with the file.
class ObjectSplitter {
 public:
  explicit ObjectSplitter(ProblemSet& problems) : problems_(problems) {}

  void feed(std::string_view line, int64_t number) {
    // Nothing inside a problem has a "dtype", so this line starts another.
    if (depth_ > 0 && line.starts_with('{') && holds(line, "\"dtype\"")) abandon();
    for (size_t i = 0; i < line.size(); ++i) {
      const std::string_view rest = line.substr(i);
      if (!in_string_ && starts_comment(rest)) break;
      if (depth_ > 0 || rest[0] == '{') {
        if (depth_ == 0) first_line_ = number;
        take(rest[0]);
      } else if (rest[0] == '[' || rest[0] == ']') {
        open_arrays_ += rest[0] == '[' ? 1 : -1;
      } else if (!holds(" \t,", rest.substr(0, 1))) {
        problems_.reject(fmt::format("expected a JSON object, not '{}'", excerpt(rest)), number);
        return;
      }
    }
    if (in_string_) abandon();
    if (depth_ > 0) take(' ');
  }

  void finish(int64_t last_line) {
    if (depth_ > 0) {
      abandon();
    } else if (open_arrays_ > 0) {
      problems_.reject("the array is not closed: is the file cut short?", last_line);
    }
  }

 private:
  void take(char c) {
    if (text_.size() <= kMaxObjectBytes) text_ += c;
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{') {
      ++depth_;
    } else if (c == '}' && --depth_ == 0) {
      const auto parse = [&](Reading& reading) { problems_.add(parse_problem(text_), reading); };
      problems_.record(cache_.get(text_, parse), first_line_);
      text_.clear();
    }
  }

  void abandon() {
    problems_.reject(in_string_ ? "a string is not closed" : "the object is not closed",
                     first_line_);
    text_.clear();
    depth_ = 0;
    in_string_ = escaped_ = false;
  }

  ProblemSet& problems_;
  ReadingCache cache_;
  std::string text_;
  int64_t first_line_ = 0;
  int64_t depth_ = 0;
  int64_t open_arrays_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace

void read_json(Source& source, ProblemSet& problems) {
  ObjectSplitter splitter(problems);
  while (const auto line = source.next_line()) splitter.feed(*line, source.line_number());
  splitter.finish(source.line_number());
}

}  // namespace hone::formats
