#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "db/error.h"
#include "tuner/tuner.h"

namespace {

int fail(const std::exception& error, hone::cli::ExitCode code) {
  hone::cli::notice(error.what());
  return code;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace hone;
  tuner::serve_if_worker(argc, argv);
  spdlog::set_default_logger(spdlog::stderr_color_mt(std::string("log")));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
  try {
    return cli::dispatch(argc, argv);
  } catch (const cli::CommandError& error) {
    return fail(error, error.code);
  } catch (const tuner::Unavailable& error) {
    return fail(error, cli::kUnavailable);
  } catch (const db::Error& error) {
    return fail(error, cli::kBadInput);
  } catch (const std::invalid_argument& error) {
    return fail(error, cli::kBadInput);
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(error, cli::kBadInput);
  } catch (const std::exception& error) {
    return fail(error, cli::kFailed);
  }
}
