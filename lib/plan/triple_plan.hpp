#pragma once

#include <cstdint>

#include "plan/machine.hpp"
#include "tensor/triple_sum.hpp"

namespace torcc {

struct TripleSettings {
  bool mixed = true;
  double target_error = 0;  ///< Above 0, tasks are sampled until the standard error is this small.
  std::uint64_t seed = 1;
  int threads = 1;  ///< Of each rank.
};

/// Memory is that of the fullest rank, the stage's tensors included.
struct TripleEstimate {
  bool fits = false;
  Size floor_bytes = 0;    ///< The least that it can run in.
  Size planned_bytes = 0;  ///< What it takes on this machine; the floor if it does not fit.
  Size disk_bytes = 0;
  double flops = 0;  ///< Of the exact sum, over all ranks; in fp32 if mixed.
  double remote_bytes = 0;
  Size device_floor_bytes = 0;  ///< The least that it needs of a GPU, which `fits` leaves out.
};

/// Plans the sum as TripleRun would, with no data and no MPI.
TripleEstimate estimate(const TripleSum& sum, const TripleSettings& settings, const Machine& machine);

}  // namespace torcc
