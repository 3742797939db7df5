#include <fmt/core.h>

#include <istream>
#include <stdexcept>
#include <utility>
#include <vector>

#include "db/codec.h"
#include "db/line_format.h"
#include "db/pipeline.h"
#include "db/transfer.h"

namespace hone::db {
namespace {

constexpr size_t kMaxLineBytes = 4 * kMaxBlobBytes;

// Less what editors and version control add. `chunk` is a buffer of any size.
std::string read_line(std::istream& in, std::vector<char>& chunk) {
  std::string text;
  while (text.size() <= kMaxLineBytes) {
    in.getline(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    if (in.bad()) throw std::invalid_argument("cannot be read");
    text.append(chunk.data(), in.gcount() - (in.good() ? 1 : 0));
    if (in.good() || in.eof()) {
      if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
      text.erase(text.find_last_not_of(" \t\r") + 1);
      return text;
    }
    in.clear();
  }
  throw std::invalid_argument(fmt::format("the line is longer than {} bytes", kMaxLineBytes));
}

// Takes the lines in order. Exports joined end to end are each checked in turn.
class Importer {
 public:
  Importer(Writer& into, const Judge& judge) : into_(into), judge_(judge) {}

  void take(ExportedLine& line) {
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
    if (!line.packed_source.empty()) {
      record.mutable_plan()->set_source(
          bases_.unpack(record.winner().family(), line.packed_source));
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

Tally import_lines(std::istream& in, const std::string& name, Writer& into, const Judge& judge) {
  const auto at_line = [&](int64_t number, const auto& step) {
    try {
      return step();
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}:{}: {}", name, number, error.what()));
    }
  };
  struct Item {
    int64_t number;
    std::string text;
    ExportedLine line;
  };
  Importer importer(into, judge);
  Pipeline<Item> pipeline(
      [&](Item& item) {
        item.line = at_line(item.number, [&] { return parse_line(std::move(item.text)); });
      },
      [&](Item& item) { at_line(item.number, [&] { importer.take(item.line); }); });

  std::vector<char> chunk(size_t{1} << 16);
  int64_t last = 1;
  for (int64_t number = 1; !in.eof(); ++number) {
    std::string text = at_line(number, [&] { return read_line(in, chunk); });
    const size_t bytes = text.size();
    if (bytes == 0) continue;
    last = number;
    pipeline.add({number, std::move(text)}, bytes);
  }
  pipeline.finish();
  return at_line(last, [&] { return importer.finish(); });
}

}  // namespace hone::db
