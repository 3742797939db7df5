// The `main` of any test program that makes a Tuner: its workers are that program started again.
#include <gmock/gmock.h>

#include "tuner/tuner.h"

int main(int argc, char** argv) {
  hone::tuner::serve_if_worker(argc, argv);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
