// The options of one command line, as a log or a shell script holds it.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hone::formats {

// Everything here throws std::invalid_argument, naming the flag.
class Flags {
 public:
  // The spellings of one flag.
  using Names = std::initializer_list<std::string_view>;

  // Reads up to the end of the shell command that `text` starts with, and keeps views into it.
  explicit Flags(std::string_view text);

  // What follows that command.
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool empty() const { return flags_.empty(); }

  // The last repeat of a flag wins. Asking for a flag marks it as known.
  bool has(Names names);
  // As written; empty where the flag is absent or has none.
  std::string_view value(Names names);
  // In lower case.
  std::string word(Names names, std::string_view absent = "");
  std::optional<int64_t> integer(Names names);
  // An integer narrowed to int32; required unless `absent` is given.
  int extent(Names names, std::optional<int> absent = std::nullopt);
  float real(Names names, float absent);

  // A notice for each flag that was neither asked for nor is among `harmless`.
  void report_unknown(Names harmless, std::vector<std::string>& notices) const;

 private:
  struct Flag {
    std::string_view name, value;
    // The previous flag in the same bucket, or -1.
    int previous = -1;
    bool known = false;
  };

  // A parser asks for dozens of names a line, and a log has millions of lines.
  static constexpr size_t kBuckets = 128;
  static size_t bucket_of(std::string_view name);

  const Flag* find(Names names);

  std::vector<Flag> flags_;
  // The last flag in each bucket, or -1.
  std::array<int, kBuckets> last_{};
  std::string_view rest_;
};

}  // namespace hone::formats
