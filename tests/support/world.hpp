#pragma once

#include "comm/world.hpp"

namespace torcc::test {

/// The ranks that run this test executable.
const World& world();

}  // namespace torcc::test
