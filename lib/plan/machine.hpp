#pragma once

#include "core/size.hpp"

namespace torcc {

/// What a plan is made for.
struct Machine {
  int ranks = 1, ranks_per_node = 1;
  /// For each rank's tensors and buffers, a stage's own bytes included: the process itself is not counted.
  Size bytes_per_rank = Size{1} << 30;
  /// More that each rank may use, but not for windows, as the node's shared memory is full.
  Size unshared_bytes = 0;

  /// Whether some blocks are out of reach of loads.
  [[nodiscard]] bool has_nodes() const { return ranks > ranks_per_node; }
};

}  // namespace torcc
