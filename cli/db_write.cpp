// The `db` commands that change a database, each in one transaction.
#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "cli/db_commands.h"
#include "cli/output.h"
#include "proto/device.h"
#include "proto/problem.h"

namespace hone::cli {
namespace {

std::ifstream open_export(const std::string& name) {
  std::ifstream file(name == "-" ? "/dev/stdin" : name, std::ios::binary);
  if (file) return file;
  throw std::invalid_argument(
      fmt::format("cannot read {}: {}", name, std::generic_category().message(errno)));
}

int take_in(const DbOptions& options,
            const std::function<db::Tally(const std::string&, db::Writer&)>& take) {
  for (const std::string& name : options.files) {
    if (name != "-" && !std::filesystem::exists(name)) {
      throw std::invalid_argument(name + ": no such file");
    }
  }
  db::Store store(options.database, db::Access::create);
  db::Writer writer = store.write();
  std::vector<db::Tally> tallies;
  tallies.reserve(options.files.size());
  for (const std::string& name : options.files) tallies.push_back(take(name, writer));
  writer.commit();
  for (size_t i = 0; i < tallies.size(); ++i) {
    notice(fmt::format("{}: {} added, {} replaced, {} no better than what was there",
                       options.files[i], tallies[i].added, tallies[i].replaced, tallies[i].kept));
  }
  return kDone;
}

void require_selection(const DbOptions& options) {
  if (options.all || !options.selection.empty()) return;
  throw std::invalid_argument("say which records: FILE, --id, --for, --stale, ... or --all");
}

void print_named(const char* verb, const v1::Record& record) {
  print_line(printable(fmt::format("{} {}  {} on {}", verb, db::short_id(record),
                                   describe(record.problem()), device_name(record.device()))));
}

int set_pins(const DbOptions& options, bool pinned) {
  require_selection(options);
  DbSelector selector(options.selection);
  db::Store store(options.database, db::Access::write);
  db::Writer writer = store.write();
  int64_t matched = 0;
  db::for_each_selected(writer, selector.filter(), {}, [&](const v1::Record& record) {
    ++matched;
    if (record.pinned() != pinned) writer.set_pinned(db::key_of(record), pinned);
  });
  writer.commit();
  notice(fmt::format("{} {}", pinned ? "pinned" : "unpinned", counted(matched, "record")));
  return selector.report_unmet() == kDone && matched > 0 ? kDone : kFailed;
}

}  // namespace

int db_import(const DbOptions& options) {
  return take_in(options, [](const std::string& name, db::Writer& writer) {
    std::ifstream file = open_export(name);
    return db::import_lines(file, name, writer, db_standing);
  });
}

int db_merge(const DbOptions& options) {
  DbSelector selector(options.selection);
  return take_in(options, [&](const std::string& name, db::Writer& writer) {
    db::Store source(name, db::Access::read);
    db::Reader reader = source.read();
    return (options.salvage ? db::salvage : db::merge)(reader, writer, db_standing,
                                                       selector.filter());
  });
}

int db_prune(const DbOptions& options) {
  require_selection(options);
  DbSelector selector(options.selection);
  db::Store store(options.database, options.yes ? db::Access::write : db::Access::read);
  int64_t removed = 0, pinned = 0;
  const auto for_each_doomed = [&](db::Reader& reader, const auto& act) {
    db::for_each_selected(reader, selector.filter(), {}, [&](const v1::Record& record) {
      ++(record.pinned() ? pinned : removed);
      if (!record.pinned()) act(record);
    });
  };
  if (options.yes) {
    db::Writer writer = store.write();
    for_each_doomed(writer, [&](const v1::Record& record) { writer.remove(db::key_of(record)); });
    writer.commit();
    notice("removed " + counted(removed, "record"));
  } else {
    db::Reader reader = store.read();
    for_each_doomed(reader, [](const v1::Record& record) { print_named("would remove", record); });
    notice(fmt::format("would remove {}; add --yes to go on", counted(removed, "record")));
  }
  if (pinned > 0) notice("left alone: " + counted(pinned, "pinned record"));
  if (options.yes && removed > 0) store.compact();
  return selector.report_unmet();
}

int db_pin(const DbOptions& options) { return set_pins(options, true); }

int db_unpin(const DbOptions& options) { return set_pins(options, false); }

}  // namespace hone::cli
