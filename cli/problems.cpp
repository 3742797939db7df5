#include "cli/inputs.h"
#include "cli/output.h"
#include "proto/json.h"

namespace hone::cli {

int problems_command(const CommonOptions& common) {
  const Inputs inputs = read_inputs(common.input);
  for (const formats::Entry& entry : inputs.entries) print_line(to_json(entry.labelled()));
  return inputs.exit_code(false);
}

}  // namespace hone::cli
