// The JSON Lines export. A line is a Record's proto3 JSON with one more member at its end:
//   "export":{"line":2,"lines":9,"source":"BASE64","crc32":"0a1b2c3d"}
// Every line says where it belongs and vouches for itself, so no cut or edit goes unseen.
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <deque>
#include <future>
#include <istream>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "db/codec.h"
#include "db/transfer.h"
#include "proto/json.h"

namespace hone::db {
namespace {

constexpr std::string_view kEnvelope = R"(,"export":)";
constexpr std::string_view kSeal = R"(,"crc32":")";
constexpr size_t kMaxLineBytes = 4 * kMaxBlobBytes;

// Sources are nine tenths the same, so each is compressed against the file's first of its family.
class SourceBases {
 public:
  std::string pack(const std::string& family, const std::string& source) {
    std::string text = absl::Base64Escape(compress(source, base(family)));
    remember(family, source);
    return text;
  }

  std::string unpack(const std::string& family, const std::string& text) {
    std::string frame;
    auto source =
        absl::Base64Unescape(text, &frame) ? decompress(frame, base(family)) : std::nullopt;
    if (!source) throw std::invalid_argument("the source is unreadable");
    remember(family, *source);
    return std::move(*source);
  }

 private:
  [[nodiscard]] std::string_view base(const std::string& family) const {
    const auto found = first_.find(family);
    return found == first_.end() ? std::string_view() : found->second;
  }

  void remember(const std::string& family, const std::string& source) {
    if (bytes_ < kMaxBlobBytes && first_.try_emplace(family, source).second) {
      bytes_ += family.size() + source.size();
    }
  }

  std::map<std::string, std::string> first_;
  size_t bytes_ = 0;
};

std::string seal_of(std::string_view body) {
  return fmt::format(R"({}{:08x}"}}}})", kSeal, checksum(body));
}

struct ExportedLine {
  int64_t number = 0;
  std::string text;
  // What `text` holds, once opened.
  int64_t place = 0;
  int64_t of = 0;
  std::string source;
  v1::Record record;
  std::string fault;
};

void open_line(ExportedLine& line) {
  const std::string_view text = line.text;
  if (text.starts_with("SQLite format")) {
    throw std::invalid_argument("this is a database, not an export: use `hone db merge`");
  }
  const size_t seal = text.rfind(kSeal);
  const size_t envelope = text.rfind(kEnvelope, seal);
  if (seal == std::string::npos || envelope == std::string::npos) {
    throw std::invalid_argument("the line is cut short, or is not from `hone db export`");
  }
  if (text.substr(seal) != seal_of(text.substr(0, seal))) {
    throw std::invalid_argument("the line does not match its checksum: it is altered or cut short");
  }
  const size_t members = envelope + kEnvelope.size();
  const auto json = nlohmann::json::parse(text.substr(members, text.size() - members - 1));
  line.place = json.at("line");
  line.of = json.at("lines");
  line.source = json.value("source", "");

  line.text.resize(envelope);
  line.text += '}';
  parse_json(line.text, line.record);
}

std::vector<ExportedLine> open_lines(std::vector<ExportedLine> lines) {
  for (ExportedLine& line : lines) {
    try {
      open_line(line);
    } catch (const std::exception& error) {
      line.fault = error.what();
    }
  }
  return lines;
}

// Hands out an export's lines, less what editors and version control add, a megabyte at a time.
class LineBatches {
 public:
  LineBatches(std::istream& in, const std::string& name) : in_(in), name_(name) {}

  std::vector<ExportedLine> next() {
    std::vector<ExportedLine> lines;
    for (size_t bytes = 0; bytes < (size_t{1} << 20) && lines.size() < 1000 && !in_.eof();) {
      std::string text = read_line();
      if (number_ == 1 && text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
      text.erase(text.find_last_not_of(" \t\r") + 1);
      bytes += text.size();
      if (!text.empty()) lines.push_back({number_, std::move(text)});
    }
    return lines;
  }

 private:
  std::string read_line() {
    ++number_;
    std::string text;
    while (text.size() <= kMaxLineBytes) {
      in_.getline(chunk_.data(), static_cast<std::streamsize>(chunk_.size()));
      if (in_.bad()) throw std::invalid_argument(name_ + ": cannot be read");
      text.append(chunk_.data(), in_.gcount() - (in_.good() ? 1 : 0));
      if (in_.good() || in_.eof()) return text;
      in_.clear();
    }
    throw std::invalid_argument(
        fmt::format("{}:{}: the line is longer than {} bytes", name_, number_, kMaxLineBytes));
  }

  std::istream& in_;
  const std::string& name_;
  std::vector<char> chunk_ = std::vector<char>(size_t{1} << 16);
  int64_t number_ = 0;
};

// Takes the lines in order. Exports joined end to end are each checked in turn.
class Importer {
 public:
  Importer(Writer& into, const Judge& judge) : into_(into), judge_(judge) {}

  void take(ExportedLine& line) {
    if (!line.fault.empty()) throw std::invalid_argument(line.fault);
    if (place_ == of_) {
      place_ = 0;
      of_ = line.of;
      bases_ = {};
    }
    if (line.place != ++place_ || line.of != of_) {
      throw std::invalid_argument(
          fmt::format("record {} of {} should be here, not {} of {}: lines are missing or moved",
                      place_, of_, line.place, line.of));
    }
    v1::Record& record = line.record;
    if (!line.source.empty()) {
      record.mutable_plan()->set_source(bases_.unpack(record.winner().family(), line.source));
    }
    validate(record);
    tally_.count(into_.put(std::move(record), judge_));
  }

  [[nodiscard]] Tally finish() const {
    if (of_ == 0) throw std::invalid_argument("the file holds no records");
    if (place_ == of_) return tally_;
    throw std::invalid_argument(
        fmt::format("the file is cut short: it ends after record {} of {}", place_, of_));
  }

 private:
  Writer& into_;
  const Judge& judge_;
  SourceBases bases_;
  int64_t place_ = 0;
  int64_t of_ = 0;
  Tally tally_;
};

}  // namespace

void export_lines(Reader& from, std::ostream& out, bool with_code, const Filter& filter) {
  int64_t lines = 0;
  from.for_each({}, [&](const Key&, const v1::Record& summary) {
    if (!filter || filter(summary)) ++lines;
    return true;
  });

  SourceBases bases;
  int64_t place = 0;
  for_each_selected(from, filter, {with_code, with_code, true}, [&](v1::Record record) {
    const std::string source = std::exchange(*record.mutable_plan()->mutable_source(), {});
    std::string line = to_json(record);
    line.pop_back();
    line += fmt::format(R"({}{{"line":{},"lines":{})", kEnvelope, ++place, lines);
    if (!source.empty()) {
      line += fmt::format(R"(,"source":"{}")", bases.pack(record.winner().family(), source));
    }
    out << line << seal_of(line) << '\n';
  });
}

Tally import_lines(std::istream& in, const std::string& name, Writer& into, const Judge& judge) {
  LineBatches batches(in, name);
  Importer importer(into, judge);
  int64_t number = 1;
  const auto located = [&](const auto& step) {
    try {
      return step();
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}:{}: {}", name, number, error.what()));
    }
  };

  // Parsing JSON takes longer than storing, so a few batches are parsed ahead on other threads.
  constexpr size_t kBatchesAhead = 3;
  std::deque<std::future<std::vector<ExportedLine>>> ahead;
  while (true) {
    while (ahead.size() < kBatchesAhead && !in.eof()) {
      ahead.push_back(std::async(std::launch::async, open_lines, batches.next()));
    }
    if (ahead.empty()) return located([&] { return importer.finish(); });
    for (ExportedLine& line : ahead.front().get()) {
      number = line.number;
      located([&] { importer.take(line); });
    }
    ahead.pop_front();
  }
}

}  // namespace hone::db
