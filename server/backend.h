// What the server needs of a tuner. Tests of the queue and of crashes put a quicker one here.
#pragma once

#include <memory>
#include <vector>

#include "tuner/tuner.h"

namespace hone::server {

// The members mean what they do in tuner::Tuner.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::vector<v1::Device> devices() const = 0;
  [[nodiscard]] virtual int concurrency() const = 0;
  [[nodiscard]] virtual v1::Provenance provenance(const v1::Device& device) const = 0;
  virtual void make_room() = 0;
  virtual v1::Record tune(const tuner::Request& request) = 0;
};

std::shared_ptr<Backend> open_tuner(tuner::Options options);

}  // namespace hone::server
