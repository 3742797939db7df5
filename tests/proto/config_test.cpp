#include "proto/config.h"

#include <gtest/gtest.h>

namespace hone {
namespace {

TEST(Config, RoundTripsSorted) {
  const Config config{{"tile", 64}, {"lag", -1}};
  EXPECT_EQ(format_config(config), "lag=-1,tile=64");
  EXPECT_EQ(parse_config("tile=64,lag=-1"), config);
  EXPECT_EQ(parse_config(format_config({})), Config{});
}

TEST(Config, RefusesMalformedText) {
  for (const char* text : {"a", "a=", "=1", "a=1,", "a=1x", "a=1,a=2", "a=99999999999"}) {
    EXPECT_THROW(parse_config(text), std::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace hone
