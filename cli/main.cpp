#include <grpcpp/support/status_code_enum.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "client/client.h"
#include "db/error.h"
#include "tuner/tuner.h"

namespace {

int fail(const std::exception& error, hone::cli::ExitCode code) {
  hone::cli::notice(error.what());
  return code;
}

hone::cli::ExitCode exit_code_of(const hone::client::Error& error) {
  switch (error.code()) {
    case grpc::UNAVAILABLE:
    case grpc::UNAUTHENTICATED:
    case grpc::PERMISSION_DENIED:
    case grpc::FAILED_PRECONDITION:
      return hone::cli::kUnavailable;
    case grpc::INVALID_ARGUMENT:
    case grpc::DATA_LOSS:
      return hone::cli::kBadInput;
    default:
      return hone::cli::kFailed;
  }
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
  } catch (const client::Error& error) {
    return fail(error, exit_code_of(error));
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
