#include "server/backend.h"

#include <utility>

namespace hone::server {
namespace {

class TunerBackend : public Backend {
 public:
  explicit TunerBackend(tuner::Options options) : tuner_(std::move(options)) {}

  [[nodiscard]] std::vector<v1::Device> devices() const override { return tuner_.devices(); }
  [[nodiscard]] int concurrency() const override { return tuner_.concurrency(); }
  [[nodiscard]] v1::Provenance provenance(const v1::Device& device) const override {
    return tuner_.provenance(device);
  }
  void make_room() override { tuner_.make_room(); }
  v1::Record tune(const tuner::Request& request) override { return tuner_.tune(request); }

 private:
  tuner::Tuner tuner_;
};

}  // namespace

std::shared_ptr<Backend> open_tuner(tuner::Options options) {
  return std::make_shared<TunerBackend>(std::move(options));
}

}  // namespace hone::server
