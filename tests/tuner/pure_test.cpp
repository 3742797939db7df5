// The parts that see only numbers.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tuner/device/numbers.h"
#include "tuner/runner/colouring.h"
#include "tuner/runner/sampling.h"
#include "tuner/selection.h"

namespace hone::tuner {
namespace {

using testing::ElementsAre;

std::vector<LiveBuffer> random_buffers(std::mt19937& random) {
  std::vector<LiveBuffer> buffers(random() % 30);
  for (LiveBuffer& buffer : buffers) {
    buffer.bytes = random() % 8 == 0 ? 0 : static_cast<int64_t>(random()) << 4 >> random() % 32;
    buffer.first = static_cast<int>(random() % 12);
    buffer.last = buffer.first + static_cast<int>(random() % 4);
  }
  return buffers;
}

TEST(Colouring, NeverOverlapsTwoLiveBuffers) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const auto buffers = random_buffers(random);
    const Colouring colouring = colour(buffers);
    for (size_t a = 0; a < buffers.size(); ++a) {
      const int64_t end = colouring.offsets[a] + buffers[a].bytes;
      ASSERT_EQ(colouring.offsets[a] % kBufferAlignment, 0);
      ASSERT_LE(end, colouring.bytes);
      for (size_t b = 0; b < a; ++b) {
        if (buffers[a].last < buffers[b].first || buffers[b].last < buffers[a].first) continue;
        ASSERT_LE(std::min(end, colouring.offsets[b] + buffers[b].bytes),
                  std::max(colouring.offsets[a], colouring.offsets[b]))
            << "round " << round;
      }
    }
  }
}

TEST(Colouring, ReusesDeadBuffers) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    std::vector<LiveBuffer> buffers = random_buffers(random);
    const int64_t once = colour(buffers).bytes;
    // The same buffers again, after all have died, need no more room.
    for (size_t i = 0, count = buffers.size(); i < count; ++i) {
      buffers.push_back({buffers[i].bytes, buffers[i].first + 20, buffers[i].last + 20});
    }
    ASSERT_EQ(colour(buffers).bytes, once) << "round " << round;
  }
  EXPECT_EQ(colour({{1024, 0, 0}, {512, 1, 2}, {512, 1, 1}, {256, 2, 2}}).bytes, 1024);
}

TEST(Numbers, RoundToNearestEven) {
  using device::Type;
  EXPECT_EQ(device::decode(0x3c01, Type::f16), 1 + 0x1p-10F);
  EXPECT_EQ(device::decode(0x8001, Type::f16), -0x1p-24F);
  EXPECT_EQ(device::decode(0x3f81, Type::bf16), 1 + 0x1p-7F);
  EXPECT_EQ(device::encode(65519.9F, Type::f16), 0x7bff);
  EXPECT_EQ(device::encode(65520, Type::f16), 0x7c00);
  for (const Type type : {Type::f16, Type::bf16}) {
    EXPECT_TRUE(std::isnan(device::decode(device::encode(NAN, type), type)));
    EXPECT_TRUE(std::isnan(device::decode(device::kPoison, type)));
    for (unsigned bits = 0; std::isfinite(device::decode(bits + 1, type)); ++bits) {
      const float value = device::decode(bits, type);
      const float tie = value + (device::decode(bits + 1, type) - value) / 2;
      ASSERT_EQ(device::encode(-value, type), bits | 0x8000);
      ASSERT_EQ(device::encode(tie, type), bits + bits % 2);
      ASSERT_EQ(device::encode(std::nextafter(tie, 0.0F), type), bits);
    }
  }
}

TEST(Sampling, BundlesAGibibyteOfWeights) {
  EXPECT_EQ(full_schedule(0, 3, 11).bundle, 48);
  EXPECT_EQ(full_schedule(32 << 20, 200, 11).bundle, 32);
  EXPECT_EQ(full_schedule(1 << 30, 400, 11).bundle, 10);
  EXPECT_EQ(full_schedule(1000, 10'000, 11).bundle, 10);
  const Schedule brief = screening_schedule(1000, 10'000);
  EXPECT_EQ(brief.bundle * brief.replays, 2);
}

TEST(Sampling, RepeatsDisturbedTimings) {
  const std::vector<double> calm{5, 4.9, 5.1, 5, 60};
  const std::vector<double> disturbed{5, 20, 9, 31, 12};
  int calls = 0;
  const auto summaries = steadiest(
      [&] {
        return ++calls == 1 ? std::vector{calm, disturbed} : std::vector{disturbed, calm};
      },
      5);
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(summaries[0].median, 5);
  EXPECT_EQ(summaries[1].median, 5);
  EXPECT_TRUE(
      steadiest([&] { return std::vector<std::vector<double>>{disturbed}; }, 3)[0].disturbed());
}

TEST(Selection, NeighboursAreTheNearestOfALeadersFamily) {
  const std::vector<kernels::Choice> choices{
      {"a", {{"x", 4}, {"y", 4}}, 1},   {"b", {{"x", 4}, {"y", 4}}, 1},
      {"a", {{"x", 8}, {"y", 8}}, 1},   {"a", {{"x", 32}, {"y", 4}}, 1},
      {"a", {{"x", 2}, {"y", 4}}, 1.1}, {"a", {{"x", 8}, {"y", 4}}, 1},
      {"b", {{"x", 1}, {"y", 1}}, 1}};
  std::vector<bool> tried(choices.size());
  tried[0] = tried[1] = true;
  EXPECT_THAT(neighbours(choices, tried, {0}, 9), ElementsAre(5, 4, 3, 2));
  EXPECT_THAT(neighbours(choices, tried, {0, 1}, 3), ElementsAre(5, 6, 4));
}

TEST(Selection, NearTiesGoToLessWorkspaceAndThenToListOrder) {
  EXPECT_EQ(pick_winner({{0, 10.5, 0}, {1, 10, 64}}), 1);
  EXPECT_EQ(pick_winner({{0, 10, 64}, {1, 10.02, 0}}), 1);
  EXPECT_EQ(pick_winner({{7, 10, 0}, {3, 10.02, 0}}), 3);
}

TEST(Selection, ScoresBothTimes) {
  v1::Timing timing;
  timing.set_time_us(2);
  timing.set_serial_us(8);
  EXPECT_DOUBLE_EQ(score_us(timing), 4);
  timing.set_time_us(9);
  EXPECT_DOUBLE_EQ(score_us(timing), 8);
}

}  // namespace
}  // namespace hone::tuner
