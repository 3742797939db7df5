#include "client/client.h"

namespace hone::client {
namespace {

template <class Request>
Request request_for(std::span<const v1::Problem> problems, const v1::Device& device) {
  Request request;
  request.mutable_problems()->Add(problems.begin(), problems.end());
  *request.mutable_target()->mutable_device() = device;
  request.mutable_include()->set_code_object(true);
  return request;
}

}  // namespace

v1::Result Client::lookup(const v1::Problem& problem, const v1::Device& device) {
  return batch_lookup(request_for<v1::BatchLookupRequest>({&problem, 1}, device)).results().at(0);
}

v1::Result Client::tune(const v1::Problem& problem, const v1::Device& device) {
  return tune({&problem, 1}, device).front();
}

std::vector<v1::Result> Client::tune(std::span<const v1::Problem> problems,
                                     const v1::Device& device) {
  std::vector<v1::Result> results(problems.size());
  const auto tuning = start_tuning(request_for<v1::TuneRequest>(problems, device));
  while (auto event = tuning->next()) {
    if (event->has_result()) results.at(event->result().index()).Swap(event->mutable_result());
  }
  return results;
}

}  // namespace hone::client
