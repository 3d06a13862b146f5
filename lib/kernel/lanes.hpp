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

/// Two products that share their scalars, in half the multiplications:
///
///     result[x, row, z] = first[x] . scalars[z, row] + second[z] . scalars[x, row]
///                       = (first[x] + second[z]) . (scalars[x, row] + scalars[z, row])
///                         - first[x] . scalars[x, row] - second[z] . scalars[z, row]
///
/// The subtracted products lack an index, so they cost little. x runs over one side and z over the other, both ways.
struct PairedProduct {
  struct Side {
    MovingAddress first, second;  ///< [x][m][lane]
    MovingAddress scalars;        ///< [x][strip][m][row of the strip]; up to `paired_overrun` more reals are loaded.
    int count = 0;
    LaneOffset origin = 0;  ///< Of the result in which this side is x.
  };
  std::vector<Side> sides;  ///< A single one meets itself.
  Size depth = 0;
  std::vector<Range> strips;  ///< Of at least `least_paired_rows`.
  double weight = 1;
  LaneOffset x_stride = 0, row_stride = 0, z_stride = 0;
  LaneOffset scratch = 0;  ///< Where the work array has `paired_scratch` reals to spare.
};
inline constexpr int least_paired_rows = strip_rows / 2;
inline constexpr Size paired_overrun = 16 * strip_rows;
constexpr Size paired_scratch(Size largest_count) { return 4 * largest_count * strip_rows * lane_count; }

/// Places of the work array that the form mixes. One may be named more than once.
struct Orbit {
  std::array<LaneOffset, 6> places{};
  double level = 0;
  int repeats = 1;  ///< How often each place is named.
};

/// With x the sum of the `added` and `paired` products and y that of the `dotted` ones, each lane gets the sum over the
/// orbits' places of (form x) (x + y) / (the orbit's level + the lane's level).
struct LaneProgram {
  std::vector<LaneProduct> added, dotted;
  std::vector<PairedProduct> paired;
  int orbit_size = 6;  ///< 3 or 6
  std::array<std::array<double, 6>, 6> form{};
  std::vector<Orbit> orbits;  ///< They must cover all that x touches.
};

/// On the calling thread, in the precision of `work`, with sums over orbits in fp64. `work` must be zero but for its
/// scratch, and is left so. It and the vectors must be aligned to 64 bytes.
Lanes run_lanes(const LaneProgram& program, std::array<int, 2> parameters, const Lanes& levels, Reals work);

}  // namespace torcc
