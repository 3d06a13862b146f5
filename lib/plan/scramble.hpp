#pragma once

#include <cstdint>

namespace torcc {

/// A one-to-one map of numbers that leaves no pattern, and is the same with every compiler: sorting by it shuffles.
constexpr std::uint64_t scrambled(std::uint64_t number) {
  for (int round = 0; round < 3; ++round) {
    number = (number + 1) * 0x9e3779b97f4a7c15;
    number ^= number >> 32;
  }
  return number;
}

}  // namespace torcc
