#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <iostream>
#include <system_error>

#include "cli/db_commands.h"
#include "db/staged_file.h"
#include "db/tables.h"

namespace hone::cli {
namespace {

std::string export_format(const DbOptions& options) {
  if (!options.format.empty()) return options.format;
  const std::string extension = absl::AsciiStrToLower(options.out.extension().string());
  if (extension == ".csv") return "csv";
  return extension == ".db" || extension == ".sqlite" ? "sqlite" : "jsonl";
}

// Renaming a file over a redirected standard output would destroy what was written to it before.
bool to_standard_output(const std::filesystem::path& out) {
  std::error_code absent;
  return out.empty() || out == "-" || out == "/dev/stdout" ||
         equivalent(out, "/dev/stdout", absent);
}

v1::Record only_record(db::Reader& reader, const db::Filter& filter) {
  int count = 0;
  v1::Record only;
  db::for_each_selected(reader, filter, {.candidates = true}, [&](v1::Record record) {
    if (++count > 1) {
      throw std::invalid_argument("T4 holds one record, but several match: name its FILE or --id");
    }
    only = std::move(record);
  });
  if (count == 0) throw CommandError(kFailed, "no record matches");
  return only;
}

void write_text(const DbOptions& options, db::Reader& reader, const db::Filter& filter,
                std::ostream& out) {
  const std::string format = export_format(options);
  if (format == "jsonl") db::export_lines(reader, out, !options.no_code, filter);
  if (format == "csv") db::export_csv(reader, out, filter);
  if (format == "t4") db::export_t4(only_record(reader, filter), out);
  if (out.flush()) return;
  throw std::invalid_argument(fmt::format(
      "cannot write {}: {}", options.out.empty() ? "standard output" : options.out.string(),
      std::generic_category().message(errno)));
}

void write_snapshot(db::Reader& reader, const db::Filter& filter,
                    const std::filesystem::path& file) {
  db::Store snapshot(file, db::Access::create);
  {
    db::Writer writer = snapshot.write();
    db::merge(reader, writer, db_standing, filter);
    writer.commit();
  }
  std::move(snapshot).seal();
}

}  // namespace

int db_export(const DbOptions& options) {
  const bool snapshot = export_format(options) == "sqlite";
  if (snapshot && (to_standard_output(options.out) || options.no_code)) {
    throw std::invalid_argument("an SQLite snapshot needs --out, and always holds the code");
  }
  DbSelector selector(options.selection);
  db::Store store(options.database, db::Access::read);
  db::Reader reader = store.read();
  if (to_standard_output(options.out)) {
    write_text(options, reader, selector.filter(), std::cout);
    return selector.report_unmet();
  }

  if (exists(options.out) && equivalent(options.out, options.database)) {
    throw std::invalid_argument("--out names the database itself");
  }
  // A limit on file size is then a failed write, which is cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  db::StagedFile staged(options.out);
  if (snapshot) {
    write_snapshot(reader, selector.filter(), staged.path());
  } else {
    std::ofstream file(staged.path(), std::ios::binary);
    write_text(options, reader, selector.filter(), file);
  }
  staged.publish();
  return selector.report_unmet();
}

}  // namespace hone::cli
