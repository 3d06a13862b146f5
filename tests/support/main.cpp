#include <gtest/gtest.h>

#include "support/world.hpp"

const torcc::World& torcc::test::world() {
  static const World ranks;
  return ranks;
}

int main(int argc, char** argv) {
  const torcc::MpiSession session;
  GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
