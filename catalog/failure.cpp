#include "catalog/failure.h"

#include <new>
#include <utility>

#include "db/error.h"
#include "proto/problem.h"

namespace hone::catalog {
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

void set_failure(v1::Result& result, v1::Failure failure) {
  result.set_status(v1::Result::FAILED);
  *result.mutable_failure() = std::move(failure);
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
  } catch (const std::bad_alloc&) {
    return make_failure(Failure::RESOURCE_EXHAUSTED, "the process is out of memory");
  } catch (const std::exception& error) {
    return make_failure(Failure::INTERNAL, error.what());
  }
}

}  // namespace hone::catalog
