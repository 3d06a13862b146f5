#pragma once

#include "plan/triple_memory.hpp"

namespace torcc::triple {

/// The most tasks of one cell.
inline constexpr Size most_tasks = lane_count * lane_count;
/// Matrices that are multiplied on a device have rows of a multiple of this many elements, which aligns them.
inline constexpr Size row_multiple = 4;

/// The form's contributions to X or to Y, with each pair taken apart: a device multiplies plain matrices.
std::vector<Contribution> plain_contributions(const Form& form, bool of_x);

/// How a triple sum uses a device's memory. All that these leave is a cache of panels and factors.
struct DeviceBuffers {
  Size y_elements = 0;  ///< For a cell's operands of Y.
  Size x_elements = 0;  ///< For products: those of a whole cell if there is room, and those of one task at least.
  Size parts = 0;       ///< The energy kernel's threads, each of which leaves a sum.
  Size least_bytes = 0;

  DeviceBuffers(const Form& form, const Buffers& on_host, Size bytes);
  /// Throws an Error if `bytes` are too few.
  static void require(const Form& form, const Buffers& on_host, Size bytes);
};

}  // namespace torcc::triple
