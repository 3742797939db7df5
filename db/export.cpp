#include <ostream>
#include <utility>

#include "db/line_format.h"
#include "db/pipeline.h"
#include "db/transfer.h"

namespace hone::db {

void export_lines(Reader& from, std::ostream& out, bool with_code, const Filter& filter) {
  int64_t lines = 0;
  for_each_selected(from, filter, {}, [&](const v1::Record&) { ++lines; });

  struct Item {
    ExportedLine line;
    std::string text;
  };
  Pipeline<Item> pipeline([](Item& item) { item.text = format_line(item.line); },
                          [&](Item& item) { out << item.text << '\n'; });
  SourceBases bases;
  int64_t place = 0;
  for_each_selected(from, filter, {with_code, with_code, true}, [&](v1::Record record) {
    const std::string source = std::move(*record.mutable_plan()->mutable_source());
    record.mutable_plan()->clear_source();
    std::string packed = source.empty() ? "" : bases.pack(record.winner().family(), source);
    const size_t bytes = record.ByteSizeLong() + packed.size();
    pipeline.add({{std::move(record), ++place, lines, std::move(packed)}}, bytes);
  });
  pipeline.finish();
}

}  // namespace hone::db
