#include "db/line_format.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "db/codec.h"
#include "proto/json.h"

namespace hone::db {
namespace {

constexpr std::string_view kEnvelope = R"(,"export":)";
constexpr std::string_view kSeal = R"(,"crc32":")";

std::string seal_of(std::string_view body) {
  return fmt::format(R"({}{:08x}"}}}})", kSeal, checksum(body));
}

}  // namespace

std::string format_line(const ExportedLine& line) {
  std::string text = to_json(line.record);
  text.pop_back();
  text += fmt::format(R"({}{{"line":{},"lines":{})", kEnvelope, line.place, line.of);
  if (!line.packed_source.empty()) text += fmt::format(R"(,"source":"{}")", line.packed_source);
  text += seal_of(text);
  return text;
}

ExportedLine parse_line(std::string text) {
  const std::string_view view = text;
  if (view.starts_with("SQLite format")) {
    throw std::invalid_argument("this is a database, not an export: use `hone db merge`");
  }
  const size_t seal = view.rfind(kSeal);
  const size_t envelope = view.rfind(kEnvelope, seal);
  if (seal == std::string::npos || envelope == std::string::npos) {
    throw std::invalid_argument("the line is cut short, or is not from `hone db export`");
  }
  if (view.substr(seal) != seal_of(view.substr(0, seal))) {
    throw std::invalid_argument("the line does not match its checksum: it is altered or cut short");
  }
  const size_t members = envelope + kEnvelope.size();
  ExportedLine line;
  try {
    const auto json = nlohmann::json::parse(view.substr(members, view.size() - members - 1));
    line = {.place = json.at("line"),
            .of = json.at("lines"),
            .packed_source = json.value("source", "")};
  } catch (const nlohmann::json::exception& error) {
    throw std::invalid_argument(error.what());
  }

  text.resize(envelope);
  text += '}';
  parse_json(text, line.record);
  return line;
}

std::string SourceBases::pack(const std::string& family, const std::string& source) {
  std::string text = absl::Base64Escape(compress(source, base(family)));
  remember(family, source);
  return text;
}

std::string SourceBases::unpack(const std::string& family, const std::string& text) {
  std::string frame;
  auto source = absl::Base64Unescape(text, &frame) ? decompress(frame, base(family)) : std::nullopt;
  if (!source) throw std::invalid_argument("the source is unreadable");
  remember(family, *source);
  return std::move(*source);
}

std::string_view SourceBases::base(const std::string& family) const {
  const auto found = first_.find(family);
  return found == first_.end() ? std::string_view() : found->second;
}

void SourceBases::remember(const std::string& family, const std::string& source) {
  if (bytes_ < kMaxBlobBytes && first_.try_emplace(family, source).second) {
    bytes_ += family.size() + source.size();
  }
}

}  // namespace hone::db
