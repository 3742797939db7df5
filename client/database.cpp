// The client of a database file.
#include "client/client.h"
#include "db/store.h"
#include "kernels/kernels.h"
#include "proto/device.h"
#include "proto/problem.h"

namespace hone::client {
namespace {

template <class Work>
auto reading(const Work& work) {
  try {
    return work();
  } catch (const db::Error& error) {
    const bool damaged = error.cause() == db::Error::Cause::damaged;
    throw Error(damaged ? v1::Failure::DATA_LOSS : v1::Failure::FAILED_PRECONDITION, error.what());
  }
}

// A kind with no records, where none fits.
v1::Device device_for(const v1::Target& target, db::Reader& reader) {
  if (target.has_device()) return target.device();
  std::vector<db::DeviceCount> kinds = reader.devices();
  std::erase_if(kinds, [&](const db::DeviceCount& kind) {
    return !target.device_name().empty() && !answers_to(kind.device, target.device_name());
  });
  if (kinds.size() > 1) {
    throw Error(v1::Failure::INVALID_ARGUMENT, "target: several kinds of device fit; name one");
  }
  return kinds.empty() ? v1::Device() : kinds.front().device;
}

void answer(const std::optional<db::Entry>& entry, bool fresh_only, v1::Result& result) {
  result.set_status(v1::Result::MISS);
  if (!entry || kernels::withdrawn(entry->origin.family, entry->origin.family_revision)) return;
  const bool stale = entry->origin.kernels_digest != kernels::sources_digest();
  const bool untuned = entry->effort == v1::BEST_GUESS;
  if (fresh_only && (stale || untuned || entry->cut_short)) return;
  result.set_status(untuned ? v1::Result::UNTUNED : v1::Result::CACHED);
  result.set_stale(stale);
  *result.mutable_record() = entry->record();
}

class DatabaseClient : public Client {
 public:
  explicit DatabaseClient(const std::filesystem::path& file) : store_(file, db::Access::read) {}

  v1::BatchLookupResponse batch_lookup(const v1::BatchLookupRequest& request) override {
    return reading([&] { return look_up(request); });
  }

  std::unique_ptr<Tuning> start_tuning(const v1::TuneRequest& /*request*/) override {
    throw Error(v1::Failure::FAILED_PRECONDITION, "a database cannot tune: connect to a daemon");
  }

  v1::ListDevicesResponse list_devices() override {
    v1::ListDevicesResponse response;
    for (const db::DeviceCount& stored : reading([&] { return store_.read().devices(); })) {
      v1::ListDevicesResponse::Kind& kind = *response.add_kinds();
      *kind.mutable_device() = stored.device;
      kind.set_name(device_name(stored.device));
      kind.set_records(stored.records);
    }
    return response;
  }

 private:
  v1::BatchLookupResponse look_up(const v1::BatchLookupRequest& request) {
    db::Reader reader = store_.read();
    const v1::Device device = device_for(request.target(), reader);
    const v1::Include& include = request.include();
    const db::Parts parts{include.code_object(), include.source(), include.candidates()};

    v1::BatchLookupResponse response;
    for (const v1::Problem& problem : request.problems()) {
      v1::Result& result = *response.add_results();
      result.set_index(response.results_size() - 1);
      result.set_label(problem.label());
      try {
        const db::Key key = db::key_of(canonical(problem), device, request.target().timing_mode());
        answer(reader.find(key, parts), request.fresh(), result);
      } catch (const InvalidProblem& error) {
        result.set_status(v1::Result::FAILED);
        result.mutable_failure()->set_code(v1::Failure::INVALID_ARGUMENT);
        result.mutable_failure()->set_message(error.what());
        result.mutable_failure()->set_field(error.field());
      }
    }
    return response;
  }

  db::Store store_;
};

}  // namespace

std::unique_ptr<Client> open_database(const std::filesystem::path& file) {
  return reading([&] { return std::make_unique<DatabaseClient>(file); });
}

}  // namespace hone::client
