#include "cli/inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/output.h"
#include "formats/read.h"
#include "formats/text.h"
#include "proto/digest.h"
#include "proto/problem.h"

namespace hone::cli {
namespace {

struct Shard {
  int64_t index = 0, count = 1;

  // By the key alone, so that shards agree whatever files they read, in whatever order.
  [[nodiscard]] bool holds(const v1::Problem& problem) const {
    return count == 1 ||
           std::stoll(digest(problem.SerializeAsString()).substr(0, 15), nullptr, 16) % count ==
               index;
  }
};

Shard parse_shard(std::string_view text) {
  if (text.empty()) return {};
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) throw std::invalid_argument("--shard: expected I/N");
  const Shard shard{formats::parse_integer(text.substr(0, slash), "--shard"),
                    formats::parse_integer(text.substr(slash + 1), "--shard")};
  if (shard.index < 0 || shard.index >= shard.count) {
    throw std::invalid_argument("--shard: I/N needs 0 <= I < N");
  }
  return shard;
}

formats::Rewrite rewrite_of(const InputOptions& options) {
  formats::Rewrite rewrite{.batches = options.batches};
  v1::DataType_Parse(options.dtype, &rewrite.dtype);
  v1::Conv::Layout_Parse(options.layout, &rewrite.layout);
  return rewrite;
}

formats::Dimensions dimensions_of(const InputOptions& options) {
  formats::Dimensions dimensions;
  for (const std::string& binding : options.dimensions) {
    const auto [name, size] = split_binding(binding, "--dim");
    dimensions[name] = formats::parse_integer(size, "--dim");
    if (dimensions[name] < 1 || dimensions[name] > kMaxExtent) {
      throw std::invalid_argument(fmt::format("--dim: {} is not between 1 and 2^30", size));
    }
  }
  return dimensions;
}

}  // namespace

Inputs read_inputs(const InputOptions& options) {
  if (options.files.empty()) throw std::invalid_argument("no FILE given; - is standard input");
  const Shard shard = parse_shard(options.shard);
  const formats::Dimensions dimensions = dimensions_of(options);
  formats::ProblemSet problems(rewrite_of(options));
  for (const std::string& file : options.files) formats::read_file(file, problems, dimensions);

  for (const auto& [text, count] : problems.notices()) notice(fmt::format("{} ({})", text, count));
  Inputs inputs{.rejections = problems.rejections()};
  for (const auto& bad : inputs.rejections) notice(printable(bad.place + ": " + bad.message));
  if (const int64_t more = problems.rejected() - std::ssize(inputs.rejections); more > 0) {
    notice("and " + counted(more, "more error"));
  }
  inputs.entries = std::move(problems).entries();
  std::erase_if(inputs.entries, [&](const auto& entry) { return !shard.holds(entry.problem); });
  return inputs;
}

std::string name_of(const formats::Entry& entry) {
  return entry.label.empty() ? describe(entry.problem) : entry.label;
}

std::pair<std::string, std::string> split_binding(const std::string& text, const char* option) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw std::invalid_argument(fmt::format("{}: '{}' is not NAME=VALUE", option, text));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace hone::cli
