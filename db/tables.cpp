#include "db/tables.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ostream>

#include "proto/config.h"
#include "proto/json.h"
#include "proto/problem.h"

namespace hone::db {
namespace {

using OrderedJson = nlohmann::ordered_json;

// The apostrophe keeps a spreadsheet from taking the text for a formula.
std::string csv_cell(const std::string& text) {
  const char* guard = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  return fmt::format("\"{}{}\"", guard, absl::StrReplaceAll(text, {{"\"", "\"\""}}));
}

const char* t4_invalidity(v1::Candidate::Outcome outcome) {
  switch (outcome) {
    case v1::Candidate::TIMED:
    case v1::Candidate::VERIFIED:
      return "correct";
    case v1::Candidate::COMPILE_FAILED:
      return "compile";
    case v1::Candidate::WRONG_ANSWER:
      return "correctness";
    case v1::Candidate::CRASHED:
      return "runtime";
    case v1::Candidate::TIMED_OUT:
      return "timeout";
    default:
      return "constraints";
  }
}

OrderedJson t4_result(const v1::Candidate& candidate) {
  OrderedJson configuration{{"family", candidate.family()}};
  for (const auto& [name, value] : parse_config(candidate.config())) configuration[name] = value;
  const std::string_view invalidity = t4_invalidity(candidate.outcome());
  // The schema and Kernel Tuner spell the compile time differently.
  OrderedJson result{{"configuration", configuration},
                     {"times",
                      {{"compilation_time", candidate.compile_ms()},
                       {"compilation", candidate.compile_ms()},
                       {"runtimes", OrderedJson::array()}}},
                     {"invalidity", invalidity},
                     {"correctness", invalidity == "correct" ? 1 : 0}};
  if (candidate.outcome() == v1::Candidate::TIMED) {
    const double ms = candidate.timing().time_us() / 1000;
    result["times"]["runtimes"].push_back(ms);
    result["objectives"].push_back("time");
    result["measurements"].push_back({{"name", "time"}, {"value", ms}, {"unit", "ms"}});
  }
  return result;
}

}  // namespace

void export_csv(Reader& from, std::ostream& out, const Filter& filter) {
  out << "id,description,product,architecture,compute_units,timing_mode,family,config,time_us,"
         "serial_us,spread_us,effort,cut_short,pinned,compiler,kernels_digest,"
         "tuned_at_unix_seconds,problem\n";
  for_each_selected(from, filter, {}, [&](const v1::Record& record) {
    const v1::Timing& timing = record.winner().timing();
    const auto time = [&](double us) {
      return timing.time_us() > 0 ? fmt::format("{:.3f}", us) : "";
    };
    out << fmt::format(
        "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", csv_cell(short_id(record)),
        csv_cell(describe(record.problem())), csv_cell(record.device().product()),
        csv_cell(record.device().architecture()), record.device().compute_units(),
        v1::TimingMode_Name(record.timing_mode()), csv_cell(record.winner().family()),
        csv_cell(record.winner().config()), time(timing.time_us()), time(timing.serial_us()),
        time(timing.spread_us()), v1::Effort_Name(record.effort()), record.cut_short(),
        record.pinned(), csv_cell(record.provenance().compiler()),
        csv_cell(record.provenance().kernels_digest()), record.provenance().tuned_at_unix_seconds(),
        csv_cell(to_json(record.problem())));
  });
}

void export_t4(const v1::Record& record, std::ostream& out) {
  OrderedJson results = OrderedJson::array();
  for (const v1::Candidate& candidate : record.candidates())
    results.push_back(t4_result(candidate));
  const OrderedJson metadata{{"timeunit", "milliseconds"},
                             {"problem", OrderedJson::parse(to_json(record.problem()))},
                             {"device", OrderedJson::parse(to_json(record.device()))}};
  const OrderedJson file{{"schema_version", "1.0.0"}, {"metadata", metadata}, {"results", results}};
  out << file.dump(1) << '\n';
}

}  // namespace hone::db
