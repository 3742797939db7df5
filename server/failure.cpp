#include "server/failure.h"

#include <new>

#include "db/error.h"
#include "proto/problem.h"
#include "tuner/tuner.h"

namespace hone::server {
namespace {

v1::Failure::Code code_of(db::Error::Cause cause) {
  if (cause == db::Error::Cause::full) return v1::Failure::RESOURCE_EXHAUSTED;
  return cause == db::Error::Cause::damaged ? v1::Failure::DATA_LOSS
                                            : v1::Failure::FAILED_PRECONDITION;
}

}  // namespace

v1::Failure make_failure(v1::Failure::Code code, const std::string& message) {
  v1::Failure failure;
  failure.set_code(code);
  failure.set_message(message);
  return failure;
}

v1::Failure current_failure() {
  using Failure = v1::Failure;
  try {
    throw;
  } catch (const Refusal& error) {
    return make_failure(error.code, error.what());
  } catch (const InvalidProblem& error) {
    Failure failure = make_failure(Failure::INVALID_ARGUMENT, error.what());
    failure.set_field(error.field());
    return failure;
  } catch (const db::Error& error) {
    return make_failure(code_of(error.cause()), error.what());
  } catch (const tuner::Cancelled& error) {
    return make_failure(Failure::CANCELLED, error.what());
  } catch (const tuner::OutOfMemory& error) {
    return make_failure(Failure::RESOURCE_EXHAUSTED, error.what());
  } catch (const tuner::Unavailable& error) {
    return make_failure(Failure::FAILED_PRECONDITION, error.what());
  } catch (const std::bad_alloc&) {
    return make_failure(Failure::RESOURCE_EXHAUSTED, "the server is out of memory");
  } catch (const std::exception& error) {
    return make_failure(Failure::INTERNAL, error.what());
  }
}

}  // namespace hone::server
