#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/precision.hpp"

namespace torcc {

// Sixteen independent small problems at once, one in each SIMD lane. Products are added straight to their permuted
// places in a work array, and a quadratic form then reduces it while it is still in cache.

inline constexpr int lane_count = 16;
/// The most rows of a register tile.
inline constexpr int strip_rows = 12;

using Lanes = std::array<double, lane_count>;
/// A place in the work array, in reals: a multiple of lane_count.
using LaneOffset = std::int32_t;

/// An address that depends on the two parameters that a program is run with.
struct MovingAddress {
  Reals origin;
  std::array<Size, 2> strides{};
  [[nodiscard]] Reals at(std::array<int, 2> parameters) const {
    return origin + (parameters[0] * strides[0] + parameters[1] * strides[1]);
  }
};

/// result[row, column][lane] = weight * scalars[m][row] * vectors[column][m][lane], summed over m. Its place in the
/// work array is the sum of the row's and the column's offsets.
struct LaneProduct {
  struct Strip {
    MovingAddress scalars;
    double weight = 1;
    int rows = 0;
    std::array<LaneOffset, strip_rows> row_offsets{};
    Size first_column_offset = 0;  ///< Where its own start in `column_offsets`.
  };
  MovingAddress vectors;
  Size columns = 0, depth = 0;
  std::vector<Strip> strips;
  std::vector<LaneOffset> column_offsets;
};

/// Places of the work array that the form mixes. One may be named more than once.
struct Orbit {
  std::array<LaneOffset, 6> places{};
  double level = 0;
  int repeats = 1;  ///< How often each place is named.
};

/// With x the sum of the `added` products and y that of the `dotted` ones, each lane gets the sum over the orbits'
/// places of (form x) (x + y) / (the orbit's level + the lane's level).
struct LaneProgram {
  std::vector<LaneProduct> added, dotted;
  int orbit_size = 6;  ///< 3 or 6
  std::array<std::array<double, 6>, 6> form{};
  std::vector<Orbit> orbits;  ///< They must cover all that the added products touch.
};

/// On the calling thread, in the precision of `work`, with sums over orbits in fp64. `work` must be zero, and is left
/// so. It and the vectors must be aligned to 64 bytes.
Lanes run_lanes(const LaneProgram& program, std::array<int, 2> parameters, const Lanes& levels, Reals work);

}  // namespace torcc
