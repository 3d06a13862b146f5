#pragma once

#include <random>

#include "tensor/space.hpp"

namespace torcc::test {

/// Small spaces with 1, 2 or 4 irreps, ragged tiles and, now and then, empty segments.
inline Spaces random_spaces(std::mt19937& random, bool spin_orbitals) {
  const auto between = [&](Size low, Size high) { return std::uniform_int_distribution<Size>(low, high)(random); };
  const int irreps = 1 << between(0, 2);
  const auto space = [&](Size about, bool has_spin) {
    const std::vector<int> spins = has_spin ? std::vector{1, -1} : std::vector{0};
    const Size each = ceil_div(about, irreps * std::ssize(spins));
    std::vector<Segment> segments;
    for (const int spin : spins) {
      for (int irrep = 0; irrep < irreps; ++irrep) segments.push_back({between(each - 1, each), spin, irrep});
    }
    return Space(segments, between(2, 5));
  };
  const Space occupied = space(5, spin_orbitals);
  const Space virtuals = space(8, spin_orbitals);
  return {occupied, virtuals, space(7, false), spin_orbitals};
}

}  // namespace torcc::test
