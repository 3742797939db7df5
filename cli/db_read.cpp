// The `db` commands that only look.
#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <tuple>

#include "cli/db_commands.h"
#include "cli/output.h"
#include "proto/architecture.h"
#include "proto/device.h"
#include "proto/json.h"
#include "proto/problem.h"

namespace hone::cli {
namespace {

// A record's own JSON, after what only a reader can say of it.
std::string record_json(const v1::Record& record) {
  const db::Standing standing = db_standing(db::origin_of(record));
  return fmt::format(R"({{"id":"{}","stale":{},"withdrawn":{},{})", db::short_id(record),
                     standing == db::Standing::stale, standing == db::Standing::withdrawn,
                     to_json(record).substr(1));
}

void print_trimmed(const std::string& line) {
  print_line(printable(line.substr(0, line.find_last_not_of(' ') + 1)));
}

constexpr const char* kListColumns = "{:12}  {:>9}  {:14}  {:10}  {:70}  {}";

std::string winner_text(const v1::Record& record) {
  const std::string flags = db_flags(record);
  return fmt::format("{} {}, {} us{}", record.winner().family(), record.winner().config(),
                     time_text(record.winner().timing().time_us()),
                     flags.empty() ? "" : " (" + flags + ")");
}

void print_candidates(const v1::Record& record) {
  std::vector<v1::Candidate> tried(record.candidates().begin(), record.candidates().end());
  std::stable_sort(tried.begin(), tried.end(), [](const auto& a, const auto& b) {
    return std::tuple(a.outcome(), a.timing().time_us()) <
           std::tuple(b.outcome(), b.timing().time_us());
  });
  static constexpr const char* kColumns = "{} {:>9} {:>7} {:>5} {:>7}  {:14}  {} {}";
  print_trimmed(
      fmt::format(kColumns, ' ', "US", "SPREAD", "REGS", "SHARED", "OUTCOME", "KERNEL", ""));
  for (const v1::Candidate& each : tried) {
    const bool won =
        each.family() == record.winner().family() && each.config() == record.winner().config();
    print_trimmed(fmt::format(kColumns, won ? '*' : ' ', time_text(each.timing().time_us()),
                              time_text(each.timing().spread_us()),
                              each.resources().vector_registers(), each.resources().shared_bytes(),
                              v1::Candidate::Outcome_Name(each.outcome()), each.family(),
                              each.config()));
    std::istringstream detail(each.detail());
    for (std::string line; std::getline(detail, line);) print_trimmed("      " + line);
  }
}

void print_record(const v1::Record& record) {
  const v1::Provenance& made = record.provenance();
  const auto field = [](const char* name, const std::string& value) {
    print_trimmed(fmt::format("{:10}{}", name, value));
  };
  field("Record", db::short_id(record) + "  " + describe(record.problem()));
  field("Problem", to_json(record.problem()));
  field("Device", device_name(record.device()));
  field("Winner", winner_text(record));
  field("Tuned", fmt::format("{:%F %T} UTC in {:.1f} s by Hone {} with {}",
                             fmt::gmtime(made.tuned_at_unix_seconds()), made.tuning_seconds(),
                             made.hone_version(), made.compiler()));
  field("Workspace", fmt::format("{} bytes of scratch, {} of state", record.plan().scratch_bytes(),
                                 record.plan().state_bytes()));
  for (const v1::Launch& launch : record.plan().launches()) field("Launch", to_json(launch));
  print_line("");
  print_candidates(record);
  print_line("");
  std::istringstream source(record.plan().source());
  for (std::string line; std::getline(source, line);) print_line(printable(line));
}

void print_difference(const v1::Record* before, const v1::Record* after, bool json) {
  const v1::Record& either = before != nullptr ? *before : *after;
  if (json) {
    const auto side = [](const v1::Record* record) {
      return record ? record_json(*record) : "null";
    };
    print_line(fmt::format(R"({{"old":{},"new":{}}})", side(before), side(after)));
    return;
  }
  const char mark = before == nullptr ? '+' : after == nullptr ? '-' : '~';
  std::string line =
      fmt::format("{} {}  {} on {}: {}", mark, db::short_id(either), describe(either.problem()),
                  device_name(either.device()), winner_text(either));
  if (mark == '~') line += " -> " + winner_text(*after);
  print_trimmed(line);
}

}  // namespace

int db_list(const DbOptions& options) {
  DbSelector selector(options.selection);
  db::Store store(options.database, db::Access::read);
  if (!options.json) {
    print_line(fmt::format(kListColumns, "ID", "US", "FAMILY", "DEVICE", "PROBLEM", "NOTES"));
  }
  int64_t place = 0;
  bool more = false;
  store.read().for_each({}, [&](const db::Key&, const v1::Record& record) {
    if (!selector.takes(record) || place++ < options.offset) return true;
    more = options.limit > 0 && place - options.offset > options.limit;
    if (more) return false;
    if (options.json) {
      print_line(record_json(record));
      return true;
    }
    const v1::Device& device = record.device();
    const std::string architecture(processor_of(device.architecture()));
    print_trimmed(
        fmt::format(kListColumns, db::short_id(record),
                    time_text(record.winner().timing().time_us()), record.winner().family(),
                    (device.vendor() == v1::Device::EMULATOR ? "cpu:" : "") + architecture,
                    describe(record.problem()), db_flags(record)));
    return true;
  });
  if (!more) return selector.report_unmet();
  notice(fmt::format("there are more: continue with --offset {}", place - 1));
  return kDone;
}

int db_show(const DbOptions& options) {
  DbSelector selector(options.selection);
  db::Store store(options.database, db::Access::read);
  db::Reader reader = store.read();
  int64_t shown = 0;
  db::for_each_selected(reader, selector.filter(), {.source = !options.no_code, .candidates = true},
                        [&](const v1::Record& record) {
                          ++shown;
                          options.json ? print_line(record_json(record)) : print_record(record);
                        });
  if (selector.report_unmet() != kDone) return kFailed;
  if (shown == 0) throw CommandError(kFailed, "no record matches");
  return kDone;
}

int db_diff(const DbOptions& options) {
  DbSelector selector(options.selection);
  db::Store old_store(options.files.size() == 2 ? options.files[0] : options.database.string(),
                      db::Access::read);
  db::Store new_store(options.files.back(), db::Access::read);
  db::Reader before = old_store.read();
  db::Reader after = new_store.read();
  int64_t removed = 0, changed = 0, added = 0;
  before.for_each({}, [&](const db::Key& key, const v1::Record& old) {
    const auto other = after.find(key);
    const v1::Record now = other ? other->record() : old;
    if (other && (options.keys_only || old.SerializeAsString() == now.SerializeAsString()))
      return true;
    if (!selector.takes(old) && !selector.takes(now)) return true;
    ++(other ? changed : removed);
    print_difference(&old, other ? &now : nullptr, options.json);
    return true;
  });
  after.for_each({}, [&](const db::Key& key, const v1::Record& now) {
    if (before.find(key) || !selector.takes(now)) return true;
    ++added;
    print_difference(nullptr, &now, options.json);
    return true;
  });
  notice(fmt::format("{} added, {} removed, {} changed", added, removed, changed));
  return added + removed + changed == 0 ? kDone : kFailed;
}

int db_check(const DbOptions& options) {
  db::Store store(options.database, db::Access::read);
  db::Reader reader = store.read();
  const std::vector<std::string> faults = reader.check();
  for (const std::string& fault : faults) print_line(printable(fault));
  if (!faults.empty())
    throw CommandError(kFailed, options.database.string() +
                                    " is damaged: `hone db merge --salvage` copies what is sound");
  int64_t records = 0;
  for (const auto& kind : reader.devices()) records += kind.records;
  print_line("ok: " + counted(records, "record"));
  return kDone;
}

}  // namespace hone::cli
