// The command line of `db`.
#include "cli/db.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/db_commands.h"

namespace hone::cli {
namespace {

class DbCommandLine {
 public:
  DbCommandLine(CLI::App& app, int& exit_code)
      : db_(*app.add_subcommand("db", "Inspect, move and prune tuning databases")),
        exit_code_(exit_code) {
    db_.require_subcommand(1);
    add_database(db_);
    add_readers();
    add_transfers();
    add_changes();
  }

 private:
  void add_database(CLI::App& app) {
    const auto set = [options = options_](const std::string& path) { options->database = path; };
    app.add_option_function<std::string>("--db", set, "The database (default: as for `serve`)")
        ->type_name("PATH");
  }

  CLI::App& add(const char* name, const char* help, int (*command)(const DbOptions&)) {
    CLI::App& app = *db_.add_subcommand(name, help);
    app.callback([options = options_, &code = exit_code_, command] { code = command(*options); });
    add_database(app);
    return app;
  }

  CLI::App& with_filters(CLI::App& app) {
    DbSelection& wanted = options_->selection;
    const auto filter = [&](const char* name, auto& value, const char* help) {
      // An unset shell variable must not widen a selection to everything.
      const auto filled = [](const std::string& text) { return text.empty() ? "is empty" : ""; };
      return app.add_option(name, value, help)->check(filled)->group("Filters");
    };
    filter("--id", wanted.ids, "A record's id, from `list`")->allow_extra_args(false);
    filter("--for,--device", wanted.device_name, "A kind of device: gfx942, H100, cpu");
    filter("--family", wanted.family, "The winner's kernel family");
    filter("--match", wanted.text, "Part of the problem's description in `list`");
    filter("--compiler", wanted.compiler, "Part of the compiler's name and version");
    app.add_flag("--stale", wanted.stale, "Made by other kernels than this Hone's")
        ->group("Filters");
    app.add_flag("--pinned", wanted.pinned, "Pinned")->group("Filters");
    app.add_flag("--all-warm", wanted.all_warm, "Timed with warm weights")->group("Filters");
    return app;
  }

  CLI::App& with_problems(CLI::App& app) {
    app.add_option("FILE", options_->selection.problems.files,
                   "Only the records of these problems");
    return with_filters(app);
  }

  void add_json(CLI::App& app) {
    app.add_flag("--json", options_->json, "Print one JSON object a line");
  }

  void add_readers() {
    CLI::App& list = with_problems(add("list", "One line a record", db_list));
    const CLI::Validator count = CLI::Range(0, 1 << 30).description("");
    list.add_option("--limit", options_->limit, "Print at most this many")->check(count);
    list.add_option("--offset", options_->offset, "Skip this many first")->check(count);
    add_json(list);

    CLI::App& show =
        with_problems(add("show", "Every candidate, and the winner's source", db_show));
    show.add_flag("--no-source", options_->no_code, "Leave the source out");
    add_json(show);

    CLI::App& diff =
        with_filters(add("diff", "Compare two databases; exit 1 if they differ", db_diff));
    diff.add_option("DB", options_->files, "OLD NEW, or NEW alone to compare with --db")
        ->required()
        ->expected(1, 2);
    diff.add_flag("--keys", options_->keys_only, "Compare only which records there are");
    add_json(diff);

    add("check", "Read every byte; exit 1 if any is wrong", db_check);
  }

  void add_transfers() {
    CLI::App& out = with_problems(add("export", "Write records to a file", db_export));
    const auto set = [options = options_](const std::string& path) { options->out = path; };
    out.add_option_function<std::string>("--out", set, "The file (default: standard output)")
        ->type_name("PATH");
    out.add_option("--format", options_->format, "Default: by the extension of --out, else jsonl")
        ->transform(CLI::IsMember({"jsonl", "csv", "sqlite", "t4"}, CLI::ignore_case));
    out.add_flag("--no-code", options_->no_code, "Leave out code and sources; it will not import");

    add("import", "Merge JSON Lines exports into the database", db_import)
        .add_option("FILE", options_->files, "From `export`; - is standard input")
        ->required();
    CLI::App& merge = with_filters(add("merge", "Merge other databases into this one", db_merge));
    merge.add_option("DB", options_->files, "The databases to read")->required();
    merge.add_flag("--salvage", options_->salvage, "Pass over damaged records instead of failing");
  }

  void add_changes() {
    CLI::App& prune = add("prune", "Remove records that are not pinned", db_prune);
    prune.add_flag("--yes", options_->yes, "Go on; without this, only say what would be removed");
    for (CLI::App* app : {&prune, &add("pin", "Keep records from being replaced or pruned", db_pin),
                          &add("unpin", "Undo `pin`", db_unpin)}) {
      with_problems(*app).add_flag("--all", options_->all,
                                   "Every record, where no filter is given");
    }
  }

  CLI::App& db_;
  int& exit_code_;
  // Kept alive by the callbacks.
  std::shared_ptr<DbOptions> options_ = std::make_shared<DbOptions>();
};

}  // namespace

void add_db_commands(CLI::App& app, int& exit_code) { const DbCommandLine added(app, exit_code); }

}  // namespace hone::cli
