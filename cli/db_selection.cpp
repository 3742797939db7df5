#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "catalog/standing.h"
#include "cli/db_commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "proto/device.h"
#include "proto/problem.h"

namespace hone::cli {
namespace {

bool mentions(const std::string& text, const std::string& part) {
  return absl::StrContains(absl::AsciiStrToLower(text), absl::AsciiStrToLower(part));
}

bool meets_conditions(const v1::Record& record, const DbSelection& wanted) {
  return (wanted.device_name.empty() || answers_to(record.device(), wanted.device_name)) &&
         (wanted.family.empty() ||
          absl::EqualsIgnoreCase(record.winner().family(), wanted.family)) &&
         (wanted.text.empty() || mentions(describe(record.problem()), wanted.text)) &&
         (wanted.compiler.empty() || mentions(record.provenance().compiler(), wanted.compiler)) &&
         (!wanted.stale || db_standing(db::origin_of(record)) != db::Standing::current) &&
         (!wanted.pinned || record.pinned()) &&
         (!wanted.all_warm || record.timing_mode() == v1::ALL_WARM);
}

}  // namespace

bool DbSelection::empty() const {
  return problems.files.empty() && ids.empty() && device_name.empty() && family.empty() &&
         text.empty() && compiler.empty() && !stale && !pinned && !all_warm;
}

DbSelector::DbSelector(const DbSelection& selection) : selection_(selection) {
  if (selection.problems.files.empty()) return;
  const Inputs inputs = read_inputs(selection.problems);
  if (!inputs.rejections.empty()) throw CommandError(kBadInput, "nothing was done");
  for (const auto& entry : inputs.entries) {
    problems_.emplace(entry.problem.SerializeAsString(), name_of(entry));
  }
}

bool DbSelector::takes(const v1::Record& record) {
  if (!meets_conditions(record, selection_)) return false;
  const auto& ids = selection_.ids;
  const std::string id = ids.empty() ? "" : db::short_id(record);
  if (!ids.empty() && std::find(ids.begin(), ids.end(), id) == ids.end()) return false;
  if (!selection_.problems.files.empty()) {
    const std::string problem = record.problem().SerializeAsString();
    if (!problems_.contains(problem)) return false;
    met_.insert(problem);
  }
  met_.insert(id);
  return true;
}

int DbSelector::report_unmet() const {
  int code = kDone;
  const auto expect = [&](const std::string& key, const std::string& name) {
    if (met_.contains(key)) return;
    notice("no record for " + printable(name));
    code = kFailed;
  };
  for (const auto& [problem, name] : problems_) expect(problem, name);
  for (const std::string& id : selection_.ids) expect(id, id);
  return code;
}

db::Standing db_standing(const db::Origin& origin) { return catalog::standing(origin); }

std::string db_flags(const v1::Record& record) {
  const db::Standing standing = db_standing(db::origin_of(record));
  std::vector<std::string> flags;
  if (record.pinned()) flags.emplace_back("pinned");
  if (standing == db::Standing::stale) flags.emplace_back("stale");
  if (standing == db::Standing::withdrawn) flags.emplace_back("withdrawn");
  if (record.effort() == v1::BEST_GUESS) flags.emplace_back("untuned");
  if (record.effort() == v1::EXHAUSTIVE) flags.emplace_back("exhaustive");
  if (record.cut_short()) flags.emplace_back("cut short");
  if (record.timing_mode() == v1::ALL_WARM) flags.emplace_back("all warm");
  return absl::StrJoin(flags, ", ");
}

}  // namespace hone::cli
