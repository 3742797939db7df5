// The JSON Lines export. A line is a Record's proto3 JSON with one more member at its end:
//   "export":{"line":2,"lines":9,"source":"BASE64","crc32":"0a1b2c3d"}
// Every line says where it belongs and vouches for itself, so no cut or edit goes unseen.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "hone/v1/record.pb.h"

namespace hone::db {

struct ExportedLine {
  // Without its source.
  v1::Record record;
  // Counted from 1.
  int64_t place = 0, of = 0;
  // From SourceBases; empty for none.
  std::string packed_source;
};

std::string format_line(const ExportedLine& line);

// Throws std::invalid_argument if the text is not a line as it was written.
ExportedLine parse_line(std::string text);

// Sources are nine tenths the same, so each is compressed against the file's first of its family.
class SourceBases {
 public:
  std::string pack(const std::string& family, const std::string& source);
  // Throws std::invalid_argument.
  std::string unpack(const std::string& family, const std::string& text);

 private:
  [[nodiscard]] std::string_view base(const std::string& family) const;
  void remember(const std::string& family, const std::string& source);

  std::map<std::string, std::string> first_;
  size_t bytes_ = 0;
};

}  // namespace hone::db
