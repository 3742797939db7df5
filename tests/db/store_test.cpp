#include <future>

#include "db/codec.h"
#include "db/sqlite.h"
#include "proto/problem.h"
#include "tests/db/checks.h"

namespace hone::samples {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Put = db::Writer::Put;

struct Store : testing::Test {
  int64_t count_blobs() {
    return db::Connection(file, db::Connection::Mode::read).integer("SELECT count(*) FROM blobs");
  }

  Folder folder;
  std::string file = folder / "new folder/it's 100%?#.db";
  db::Store store{file, db::Access::create};
};

TEST_F(Store, GivesARecordBackWholeAfterReopening) {
  EXPECT_EQ(put(store, record(1)), Put::added);
  db::Store again(file, db::Access::read);
  EXPECT_TRUE(holds(again, record(1)));
  EXPECT_FALSE(again.read().find(db::key_of(record(2))));
  EXPECT_TRUE(std::filesystem::exists(file));
}

TEST_F(Store, ReadsLargePartsOnlyOnRequest) {
  const v1::Record whole = record(1);
  put(store, whole);
  const v1::Record bare = stored(store, whole, {});
  EXPECT_THAT(bare.plan().code_object() + bare.plan().source(), IsEmpty());
  EXPECT_EQ(bare.candidates_size(), 0);
  EXPECT_EQ(bare.plan().launches_size(), 1);
  EXPECT_EQ(store.read().blob(bare.plan().code_digest()), whole.plan().code_object());
  EXPECT_EQ(store.read().blob(bare.plan().source_digest()), whole.plan().source());
  EXPECT_EQ(store.read().blob("' OR 1 --"), std::nullopt);
}

TEST_F(Store, HandsOutNoFieldTwice) {
  put(store, record(1));
  for (const db::Parts parts : {db::Parts{}, db::Parts{.code_object = true}, db::kWhole}) {
    const db::Entry entry = store.read().find(db::key_of(record(1)), parts).value();
    EXPECT_EQ(entry.wire.size(), entry.record().ByteSizeLong());
  }
}

TEST_F(Store, KeepsKeysOfOneHashApart) {
  std::map<uint32_t, int> seen;
  int second = 0;
  const auto hash = [](int index) {
    return db::checksum(db::key_of(problem(index), h100(), v1::COLD_WEIGHTS));
  };
  while (seen.emplace(hash(second), second).second) ++second;
  const v1::Record first = record(seen.at(hash(second)));
  put(store, first);
  EXPECT_FALSE(store.read().find(db::key_of(record(second))));
  EXPECT_EQ(put(store, record(second)), Put::added);
  EXPECT_TRUE(holds(store, first) && holds(store, record(second)));
}

TEST_F(Store, KeepsDevicesAndTimingModesApart) {
  v1::Record warm = record(1, h100(), 1);
  warm.set_timing_mode(v1::ALL_WARM);
  const std::vector records{record(1), record(1, mi300x()), warm};
  for (const auto& each : records) EXPECT_EQ(put(store, each), Put::added);
  for (const auto& each : records) EXPECT_TRUE(holds(store, each));
  const auto kinds = store.read().devices();
  ASSERT_EQ(kinds.size(), 2);
  EXPECT_EQ(kinds[0].records, 1);
  EXPECT_EQ(kinds[1].records, 2);
}

TEST_F(Store, ABetterSearchReplacesAWorseAndNeverTheReverse) {
  std::vector<v1::Record> ladder;
  const auto rung = [&](const char* made_by, v1::Effort effort, bool cut_short, double us) {
    v1::Record& added = ladder.emplace_back(record(1, h100(), static_cast<int>(ladder.size())));
    added.mutable_provenance()->set_kernels_digest(made_by);
    added.set_effort(effort);
    added.set_cut_short(cut_short);
    added.mutable_winner()->mutable_timing()->set_time_us(us);
  };
  rung("withdrawn", v1::EXHAUSTIVE, false, 1);
  rung("current", v1::BEST_GUESS, false, 0);
  rung("current", v1::STANDARD, true, 2);
  rung("stale", v1::EXHAUSTIVE, false, 3);
  rung("current", v1::STANDARD, false, 5);
  rung("current", v1::STANDARD, false, 4);
  rung("current", v1::EXHAUSTIVE, false, 6);
  rung("current", v1::STANDARD, false, 7);
  ladder.back().mutable_provenance()->set_compiler("nvrtc 100.0");
  rung("stale", v1::STANDARD, true, 8);
  ladder.back().set_pinned(true);

  for (size_t top = 0; top < ladder.size(); ++top) {
    EXPECT_EQ(put(store, ladder[top]), top == 0 ? Put::added : Put::replaced) << top;
    for (size_t i = 0; i <= top; ++i) EXPECT_EQ(put(store, ladder[i]), Put::kept) << top << i;
  }
  EXPECT_TRUE(holds(store, ladder.back()));
  EXPECT_EQ(count_blobs(), 3);
}

TEST_F(Store, ASharedBlobLastsUntilItsLastUserGoes) {
  v1::Record twin = record(2);
  *twin.mutable_plan() = record(1).plan();
  put(store, record(1));
  put(store, twin);
  EXPECT_EQ(count_blobs(), 4);
  for (const int index : {1, 2}) {
    EXPECT_TRUE(holds(store, twin));
    db::Writer writer = store.write();
    EXPECT_TRUE(writer.remove(db::key_of(record(index))));
    EXPECT_FALSE(writer.remove(db::key_of(record(index))));
    EXPECT_THAT(writer.check(), IsEmpty());
    writer.commit();
  }
  EXPECT_EQ(count_blobs(), 0);
  EXPECT_THAT(store.read().devices(), IsEmpty());
}

TEST_F(Store, SourcesTakeAlmostNoRoom) {
  fill(store, 50);
  EXPECT_LT(db::Connection(file, db::Connection::Mode::read)
                .integer("SELECT max(length(data)) FROM blobs WHERE base_id != 0"),
            1500);
}

TEST_F(Store, ReadersNeitherWaitForAWriterNorSeeItsUncommittedWork) {
  put(store, record(1));
  {
    db::Writer writer = store.write();
    writer.put(record(2), judge);
    writer.remove(db::key_of(record(1)));
    db::Store other(file, db::Access::read);
    EXPECT_TRUE(holds(other, record(1)));
    EXPECT_FALSE(holds(store, record(2)));
  }
  EXPECT_TRUE(holds(store, record(1)));
  EXPECT_FALSE(holds(store, record(2)));
}

TEST_F(Store, SeveralWritersCreateAndFillOneFile) {
  const auto write = [&](int first) {
    db::Store own(folder / "shared.db", db::Access::create);
    for (int index = first; index < 24; index += 6) put(own, record(index));
  };
  std::vector<std::future<void>> writers(6);
  for (int i = 0; i < 6; ++i) writers[i] = std::async(std::launch::async, write, i);
  for (auto& writer : writers) writer.get();
  db::Store shared(folder / "shared.db", db::Access::read);
  for (int index = 0; index < 24; ++index) EXPECT_TRUE(holds(shared, record(index)));
}

TEST_F(Store, NeighboursAreOfTheSameKindAndComeNearestFirst) {
  const auto gemm = [](int m, bool trans_b = false) {
    v1::Problem shape;
    shape.set_dtype(v1::F16);
    shape.mutable_gemm()->set_m(m);
    shape.mutable_gemm()->set_n(64);
    shape.mutable_gemm()->set_k(64);
    shape.mutable_gemm()->set_trans_b(trans_b);
    return canonical(shape);
  };
  const auto won_by = [&](v1::Record made, const char* config) {
    made.mutable_winner()->set_config(config);
    put(store, made);
  };
  won_by(record(gemm(64)), "far=1");
  won_by(record(gemm(15)), "near=1");
  won_by(record(gemm(18)), "near=1");
  won_by(record(gemm(100'000)), "remote=1");
  won_by(record(gemm(16, true)), "transposed=1");
  won_by(record(gemm(16), mi300x()), "elsewhere=1");
  const auto config = [](const char* text) {
    return testing::Property(&v1::Candidate::config, text);
  };
  EXPECT_THAT(store.read().neighbours(db::key_of(record(gemm(16))), 4),
              ElementsAre(config("near=1"), config("far=1")));
}

TEST_F(Store, MissesAddUpAndEndWithAFullSearch) {
  {
    db::Writer writer = store.write();
    writer.note_misses({{db::key_of(record(1)), 1}, {db::key_of(record(2)), 2}});
    writer.note_misses({{db::key_of(record(1)), 2}, {db::key_of(record(3, mi300x())), 9}});
    writer.commit();
  }
  const auto count = [](int n) { return testing::Property(&v1::Problem::count, n); };
  v1::Record guess = record(1);
  guess.set_effort(v1::BEST_GUESS);
  put(store, guess);
  EXPECT_THAT(store.read().misses(h100(), v1::COLD_WEIGHTS, 9), ElementsAre(count(3), count(2)));
  put(store, record(1));
  EXPECT_THAT(store.read().misses(h100(), v1::COLD_WEIGHTS, 9), ElementsAre(count(2)));
}

}  // namespace
}  // namespace hone::samples
