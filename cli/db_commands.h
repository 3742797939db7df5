// The `db` commands. Each returns its exit code.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "db/transfer.h"

namespace hone::cli {

// Which records a command takes: those that meet every condition given.
struct DbSelection {
  InputOptions problems;
  std::vector<std::string> ids;
  std::string device_name, family, text, compiler;
  bool stale = false, pinned = false, all_warm = false;

  [[nodiscard]] bool empty() const;
};

struct DbOptions {
  std::filesystem::path database = rpc::default_database();
  DbSelection selection;
  // The exports or databases that `import`, `merge` and `diff` read.
  std::vector<std::string> files;
  std::filesystem::path out;
  // Empty to go by the extension of `out`.
  std::string format;
  int64_t offset = 0;
  // 0 for none.
  int64_t limit = 0;
  bool json = false, no_code = false, keys_only = false, salvage = false, all = false, yes = false;
};

// A selection with its files read. It remembers which of the named problems and ids it has met.
class DbSelector {
 public:
  // Throws CommandError for a bad problem.
  explicit DbSelector(const DbSelection& selection);

  bool takes(const v1::Record& record);
  db::Filter filter() {
    return [this](const v1::Record& record) { return takes(record); };
  }

  // Names each problem and id that no record matched, and returns the exit code for that.
  [[nodiscard]] int report_unmet() const;

 private:
  const DbSelection& selection_;
  // Serialised problems, and their names.
  std::map<std::string, std::string> problems_;
  std::set<std::string> met_;
};

// Against this program's kernels: these commands load no compiler.
db::Standing db_standing(const db::Origin& origin);

// "pinned, stale".
std::string db_flags(const v1::Record& record);

int db_list(const DbOptions& options);
int db_show(const DbOptions& options);
int db_diff(const DbOptions& options);
int db_check(const DbOptions& options);
int db_export(const DbOptions& options);
int db_import(const DbOptions& options);
int db_merge(const DbOptions& options);
int db_prune(const DbOptions& options);
int db_pin(const DbOptions& options);
int db_unpin(const DbOptions& options);

}  // namespace hone::cli
