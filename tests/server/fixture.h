#pragma once

#include <gmock/gmock.h>

#include "proto/rpc/channel.h"
#include "server/server.h"
#include "tests/server/client.h"
#include "tests/server/quick_backend.h"

namespace hone::samples {

using testing::ElementsAre;
using testing::HasSubstr;
using Result = v1::Result;

inline auto has_status(Result::Status status) { return testing::Property(&Result::status, status); }

inline auto failed_with(v1::Failure::Code code, const std::string& text) {
  using testing::Property;
  return Property(&Result::failure,
                  testing::AllOf(Property(&v1::Failure::code, code),
                                 Property(&v1::Failure::message, HasSubstr(text))));
}

inline auto refused_with(grpc::StatusCode code, const std::string& text) {
  return testing::AllOf(testing::Property(&grpc::Status::error_code, code),
                        testing::Property(&grpc::Status::error_message, HasSubstr(text)));
}

// A server in this process, on a real socket and database, and a quick backend.
struct ServerTest : testing::Test {
  // Stops the one before it.
  Client start() {
    server.reset();
    server.emplace(options);
    return Client(rpc::connect(server->address()));
  }

  // As `hone db` does, beside the server.
  void pin(int index) const {
    db::Store store(options.database, db::Access::write);
    db::Writer writer = store.write();
    writer.set_pinned(db::key_of(record(index)), true);
    writer.commit();
  }

  bool began(size_t searches) const {
    return eventually([&] { return backend->requests().size() == searches; });
  }

  Folder folder;
  std::shared_ptr<QuickBackend> backend = std::make_shared<QuickBackend>();
  server::Options options{.database = folder / "hone.db",
                          .backend = backend,
                          .listen = "unix:" + folder / "hone.sock",
                          .drain = std::chrono::seconds(0)};
  std::optional<server::Server> server;
};

}  // namespace hone::samples
