// The client of a database file.
#include "catalog/failure.h"
#include "catalog/kinds.h"
#include "catalog/standing.h"
#include "client/client.h"
#include "proto/problem.h"

namespace hone::client {
namespace {

template <class Work>
auto as_call(const Work& work) {
  try {
    return work();
  } catch (const std::exception&) {
    const v1::Failure failure = catalog::current_failure();
    throw Error(failure.code(), failure.message());
  }
}

v1::BatchLookupResponse look_up(const v1::BatchLookupRequest& request, db::Reader reader) {
  const v1::Target& target = request.target();
  const catalog::Kind kind = catalog::Kinds().one(target, reader);
  v1::BatchLookupResponse response;
  for (const v1::Problem& problem : request.problems()) {
    v1::Result& result = *response.add_results();
    result.set_index(response.results_size() - 1);
    result.set_label(problem.label());
    result.set_status(v1::Result::MISS);
    try {
      const db::Key key = db::key_of(canonical(problem), kind.device(), target.timing_mode());
      const auto entry = reader.find(key, catalog::parts_of(request.include()));
      if (catalog::worth_of(entry) < catalog::worth_wanted(request.fresh())) continue;
      *result.mutable_record() = entry->record();
      catalog::set_standing(result, v1::Result::CACHED, *entry);
    } catch (const std::exception&) {
      catalog::set_failure(result, catalog::current_failure());
    }
  }
  return response;
}

class DatabaseClient : public Client {
 public:
  explicit DatabaseClient(const std::filesystem::path& file) : store_(file, db::Access::read) {}

  v1::BatchLookupResponse batch_lookup(const v1::BatchLookupRequest& request) override {
    return as_call([&] { return look_up(request, store_.read()); });
  }

  std::unique_ptr<Tuning> start_tuning(const v1::TuneRequest& /*request*/) override {
    throw Error(v1::Failure::FAILED_PRECONDITION, "a database cannot tune: connect to a daemon");
  }

  v1::ListMissesResponse list_misses(const v1::ListMissesRequest& request) override {
    return as_call([&] {
      db::Reader reader = store_.read();
      return catalog::Kinds().misses(request.target(), reader);
    });
  }

  v1::ListDevicesResponse list_devices() override {
    return as_call([&] {
      db::Reader reader = store_.read();
      return catalog::Kinds().all(reader);
    });
  }

 private:
  db::Store store_;
};

}  // namespace

std::unique_ptr<Client> open_database(const std::filesystem::path& file) {
  return as_call([&] { return std::make_unique<DatabaseClient>(file); });
}

}  // namespace hone::client
