#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <random>

#include "db/sqlite.h"
#include "db/staged_file.h"
#include "tests/db/checks.h"

namespace hone::samples {
namespace {

using Cause = db::Error::Cause;
using std::filesystem::perms;

struct BadFile : testing::Test {
  BadFile() {
    db::Store store(file, db::Access::create);
    fill(store, 8);
  }

  void run_sql(const char* sql) {
    db::Connection(file, db::Connection::Mode::create).run_script(sql);
  }

  void expect_refused(Cause cause, const std::string& text) {
    const std::string before = read_file(file);
    for (const auto access : {db::Access::read, db::Access::create}) {
      EXPECT_THAT([&] { db::Store(file, access).read(); }, throws_db_error(cause, text));
    }
    EXPECT_TRUE(read_file(file) == before);
  }

  Folder folder;
  std::string file = folder / "hone.db";
};

TEST_F(BadFile, ReadingLeavesNothingBeside) {
  for (const perms allowed : {perms::owner_all, perms::owner_read}) {
    std::filesystem::permissions(file, allowed);
    EXPECT_EQ(db::Store(file, db::Access::read).read().devices().size(), 1);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  }
}

TEST_F(BadFile, MissingOrAFolder) {
  EXPECT_THAT([&] { db::Store(folder / "absent.db", db::Access::write).read(); },
              throws_db_error(Cause::unusable, "absent.db: no such database"));
  EXPECT_THAT([&] { db::Store(folder.path(), db::Access::create).read(); },
              throws_db_error(Cause::unusable, "not a regular file"));
}

TEST_F(BadFile, NotADatabase) {
  write_file(file, "{\"dtype\":\"F16\"}\n");
  expect_refused(Cause::unusable, "not a database");
}

TEST_F(BadFile, SomeoneElsesDatabase) {
  std::filesystem::remove(file);
  run_sql("CREATE TABLE accounts (name)");
  expect_refused(Cause::unusable, "not one of Hone's");
}

TEST_F(BadFile, FromANewerHone) {
  run_sql("PRAGMA user_version = 99");
  expect_refused(Cause::unusable, "newer Hone");
}

TEST_F(BadFile, Truncated) {
  std::filesystem::resize_file(file, std::filesystem::file_size(file) / 2);
  expect_refused(Cause::damaged, "damaged");
}

TEST_F(BadFile, AFlippedBitNeverYieldsAWrongRecord) {
  const std::string sound = read_file(file);
  std::vector<v1::Record> records(8);
  for (int index = 0; index < 8; ++index) records[index] = record(index);
  std::mt19937 random(7);
  int noticed = 0;
  for (int round = 0; round < 100; ++round) {
    std::string bytes = sound;
    bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
    const std::string copy = folder / (std::to_string(round) + ".db");
    write_file(copy, bytes);
    try {
      db::Store store(copy, db::Access::read);
      for (const v1::Record& each : records) {
        if (holds(store, each)) continue;
        EXPECT_FALSE(stored(store, each).has_plan());
        EXPECT_FALSE(store.read().check().empty());
      }
    } catch (const db::Error&) {
      ++noticed;
    }
  }
  EXPECT_GT(noticed, 10);
}

TEST_F(BadFile, CheckNamesTheRecordWhoseCodeIsDamaged) {
  EXPECT_THAT(db::Store(file, db::Access::read).read().check(), testing::IsEmpty());
  run_sql("UPDATE blobs SET data = substr(data, 1, 99) WHERE id = 1");
  EXPECT_THAT(db::Store(file, db::Access::read).read().check(),
              testing::ElementsAre(testing::HasSubstr("gemm 1x8x64")));
}

TEST_F(BadFile, SalvageKeepsWhatLiesOnBothSidesOfALostPage) {
  {
    db::Store store(file, db::Access::write);
    fill(store, 100);
  }
  // Only in a record's row does the next field's tag, a star, follow the digest.
  constexpr size_t kPage = 8192;
  std::string bytes = read_file(file);
  bytes.replace(bytes.rfind(record(50).plan().code_digest() + '*') / kPage * kPage, kPage, kPage,
                '\0');
  write_file(file, bytes);

  db::Store damaged(file, db::Access::read);
  db::Store rescued(folder / "new.db", db::Access::create);
  db::Reader reader = damaged.read();
  EXPECT_THAT(
      [&] {
        db::Writer writer = rescued.write();
        db::merge(reader, writer, judge);
      },
      throws_db_error(Cause::damaged, "damaged"));
  db::Writer writer = rescued.write();
  const db::Tally tally = db::salvage(reader, writer, judge);
  EXPECT_THAT(tally.added, testing::AllOf(testing::Ge(80), testing::Lt(100)));
  EXPECT_EQ(tally.kept, 0);
  EXPECT_THAT(writer.check(), testing::IsEmpty());
}

// These two change what the process may do, so they run in a child.
TEST_F(BadFile, AFullDiskLosesNothing) {
  const auto write_until_full = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{400'000, 400'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    db::Store store(file, db::Access::write);
    try {
      fill(store, 200);
    } catch (const db::Error& error) {
      std::cerr << error.what();
    }
    _exit(holds(store, record(0)) && put(store, record(300)) == db::Writer::Put::added ? 0 : 1);
  };
  EXPECT_EXIT(write_until_full(), testing::ExitedWithCode(0), "hone.db: .*the disk is full");
  db::Store store(file, db::Access::read);
  EXPECT_THAT(store.read().check(), testing::IsEmpty());
  EXPECT_EQ(store.read().devices().at(0).records, 9);
}

TEST_F(BadFile, AReadOnlyVolumeReadsAndRefusesWrites) {
  const perms readable = perms::owner_read | perms::group_read | perms::others_read;
  std::filesystem::permissions(file, readable);
  permissions(folder.path(), readable | perms::owner_exec | perms::group_exec | perms::others_exec);
  const auto as_ordinary_user = [&] {
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && setuid(kNobody) != 0) _exit(2);
    try {
      const db::Store store(file, db::Access::create);
    } catch (const db::Error& error) {
      std::cerr << error.what();
    }
    db::Store store(file, db::Access::read);
    _exit(holds(store, record(3)) ? 0 : 1);
  };
  EXPECT_EXIT(as_ordinary_user(), testing::ExitedWithCode(0), "read-only");
  permissions(folder.path(), perms::owner_all);
}

TEST(StagedFile, AppearsWholeOrLeavesNothing) {
  const Folder folder;
  write_file(folder / "out", "old");
  const auto stage = [&](const std::function<void(db::StagedFile&)>& then) {
    db::StagedFile staged(folder / "out");
    write_file(staged.path(), "new");
    then(staged);
  };
  stage([](db::StagedFile&) {});
  EXPECT_EXIT(stage([](db::StagedFile&) { std::raise(SIGTERM); }), testing::KilledBySignal(SIGTERM),
              "");
  EXPECT_EQ(read_file(folder / "out"), "old");
  stage([](db::StagedFile& staged) { staged.publish(); });
  EXPECT_EQ(read_file(folder / "out"), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace hone::samples
