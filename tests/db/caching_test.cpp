// Shared transactions and the mirror must never change what a read sees.
#include <latch>
#include <map>
#include <random>
#include <thread>

#include "db/mirror.h"
#include "tests/db/checks.h"

namespace hone::samples {
namespace {

using namespace std::chrono_literals;

struct Caching : testing::Test {
  db::TableVersion version() {
    db::Connection connection(file, db::Connection::Mode::read);
    return db::table_version(connection);
  }

  // Waits for the mirror to catch up, and returns whether it then has the record.
  bool mirrored(db::Mirror& mirror, const v1::Record& wanted) {
    while (true) {
      if (const auto row = mirror.find(db::key_of(wanted), version())) return *row != nullptr;
      std::this_thread::sleep_for(1ms);
    }
  }

  static void remove(db::Store& from, const v1::Record& doomed) {
    db::Writer writer = from.write();
    writer.remove(db::key_of(doomed));
    writer.commit();
  }

  Folder folder;
  std::string file = folder / "hone.db";
  db::Store store{file, db::Access::create};
  db::ConnectionPool readers{
      1, [this] { return std::make_unique<db::Connection>(file, db::Connection::Mode::read); }};
};

TEST_F(Caching, ReadsSeeEveryCommitAtOnce) {
  constexpr int kKeys = 6;
  // Too small for any row, for some of them, and for all.
  for (const size_t mirror_bytes : {1, 3'000, 1'000'000}) {
    db::Store cached(file, db::Access::write, {.linger = 1h, .mirror_bytes = mirror_bytes});
    std::mt19937 random(mirror_bytes);
    for (int step = 0; step < 80; ++step) {
      db::Store& writing = random() % 2 == 0 ? store : cached;
      remove(writing, record(static_cast<int>(random() % kKeys)));
      if (random() % 4 != 0) put(writing, record(static_cast<int>(random() % kKeys), h100(), step));
      if (random() % 16 == 0) store.compact();
      // The first pass wakes the mirror, and the second may meet it.
      for (int index = 0; index < 2 * kKeys; ++index) {
        const v1::Record key = record(index % kKeys);
        ASSERT_EQ(stored(cached, key).SerializeAsString(), stored(store, key).SerializeAsString());
      }
      EXPECT_EQ(cached.read().devices().size(), store.read().devices().size());
    }
  }
}

TEST_F(Caching, TheMirrorFollowsAdditionsAndRemovals) {
  put(store, record(1));
  db::Mirror mirror(readers, 1'000'000);
  EXPECT_TRUE(mirrored(mirror, record(1)));
  EXPECT_FALSE(mirrored(mirror, record(2)));
  const db::TableVersion before = version();

  remove(store, record(1));
  put(store, record(2));
  EXPECT_FALSE(mirrored(mirror, record(1)));
  EXPECT_TRUE(mirrored(mirror, record(2)));
  EXPECT_EQ(mirror.find(db::key_of(record(1)), before), std::nullopt);
}

TEST_F(Caching, ADamagedRowIsStillAnError) {
  put(store, record(1));
  put(store, record(2));
  db::Connection(file, db::Connection::Mode::write)
      .run("UPDATE records SET checksum = 0 WHERE id = 1");
  db::Store cached(file, db::Access::read, {.mirror_bytes = 1'000'000});
  for (int read = 0; read < 50; ++read) {
    EXPECT_THAT([&] { stored(cached, record(1)); },
                throws_db_error(db::Error::Cause::damaged, "checksum"));
    EXPECT_TRUE(holds(cached, record(2)));
  }
}

TEST_F(Caching, LingeringReadsLetTheLogBeEmptied) {
  db::Store lingering(file, db::Access::read, {.linger = 5ms});
  put(store, record(1));
  for (int read = 0; read < 3; ++read) EXPECT_TRUE(holds(lingering, record(1)));
  db::Connection other(file, db::Connection::Mode::write);
  EXPECT_EQ(other.integer("PRAGMA wal_checkpoint(TRUNCATE)"), 0);
  EXPECT_EQ(std::filesystem::file_size(file + "-wal"), 0);
}

TEST_F(Caching, ASnapshotCanBeWrittenBesideCeaselessLingeringReads) {
  db::Store(folder / "sealed.db", db::Access::create).seal();
  db::Store lingering(folder / "sealed.db", db::Access::read, {.linger = 5ms});
  EXPECT_FALSE(holds(lingering, record(1)));
  const std::jthread reads([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) lingering.read().devices();
  });
  db::Store writing(folder / "sealed.db", db::Access::write);
  for (int index = 1; index < 4; ++index) {
    put(writing, record(index));
    EXPECT_TRUE(holds(lingering, record(index)));
  }
}

TEST_F(Caching, LongReadsLeaveRoomForABriefOne) {
  put(store, record(1));
  std::latch asked(20), answered(1);
  std::vector<std::jthread> readers;
  readers.reserve(20);
  for (int i = 0; i < 20; ++i) {
    readers.emplace_back([&] {
      asked.count_down();
      const db::Reader held = store.read(db::Store::Length::extended);
      answered.wait();
    });
  }
  asked.wait();
  for (int read = 0; read < 100; ++read) EXPECT_TRUE(holds(store, record(1)));
  answered.count_down();
}

}  // namespace
}  // namespace hone::samples
