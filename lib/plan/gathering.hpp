#pragma once

#include "plan/distribution.hpp"
#include "plan/transfers.hpp"
#include "tensor/tensor.hpp"

namespace torcc {

/// How each node gets a whole copy of some tensors: one allgather, in teams with a rank of each node, of each rank's
/// parts of the tensors laid end to end in fp64.
struct Gathering {
  std::vector<Size> starts;  ///< Of each tensor in a rank's part, in bytes.
  Size part_bytes = 0;
  int team_size = 1;

  Gathering(const std::vector<Tensor>& tensors, Distributions& distributions, const Machine& machine);

  [[nodiscard]] Size bytes_per_rank() const { return part_bytes * team_size; }
  [[nodiscard]] Transfers transfers(const Placement& placement) const;
};

/// The dimensions of the grid along which those teams lie.
Dimensions across_nodes(const Placement& placement);

}  // namespace torcc
