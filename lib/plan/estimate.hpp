#pragma once

#include "plan/machine.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// Totals over all ranks.
struct Work {
  double flops = 0;
  double remote_bytes = 0;  ///< Between nodes; an estimate.

  Work& operator+=(const Work& more) {
    flops += more.flops;
    remote_bytes += more.remote_bytes;
    return *this;
  }
};

struct ProgramEstimate {
  std::string name;
  Work first_run;   ///< In either precision. It also assembles the panels that are then stored.
  Work fp32, fp64;  ///< Any later run.
};

/// A stage's plan in figures. Memory is that of the fullest rank.
struct StageEstimate {
  bool fits = false;
  Size floor_bytes = 0;    ///< The least that the stage can run in.
  Size planned_bytes = 0;  ///< What it takes on this machine; the floor if it does not fit.
  /// The share of defined operands, such as the ladder integrals, that is stored instead of assembled in each run.
  double stored_share = 1;
  std::vector<ProgramEstimate> programs;
};

/// Plans a stage as the engine would, with no data and no MPI.
StageEstimate estimate(const Stage& stage, const Machine& machine);

}  // namespace torcc
