#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace hone::cli {

// Adds `db` and its subcommands. They run as CLI11 callbacks, inside `parse`: they set `exit_code`,
// and throw db::Error or std::invalid_argument for bad input.
void add_db_commands(CLI::App& app, int& exit_code);

}  // namespace hone::cli
