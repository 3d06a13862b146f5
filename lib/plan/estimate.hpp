#pragma once

#include "plan/machine.hpp"
#include "plan/thread_choice.hpp"
#include "plan/work.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// The work of a line or a program, over all ranks.
struct Runs {
  /// Its counts hold for either precision, and its time is for fp32 in a mixed stage. It also assembles the panels that
  /// are then stored.
  Work first_run;
  Work fp32, fp64;  ///< Any later run.

  [[nodiscard]] const Work& later(Precision precision) const { return precision == Precision::fp32 ? fp32 : fp64; }
};

struct LineEstimate : Runs {
  std::string text;
  std::vector<int> grid;  ///< The rows, columns and layers of ranks, if they go through a product in lock-step.
};

struct ProgramEstimate : Runs {
  std::string name;
  std::vector<LineEstimate> lines;
};

/// A stage's plan in figures. Memory is that of the fullest rank.
struct StageEstimate {
  bool fits = false;
  Size floor_bytes = 0;    ///< The least that the stage can run in.
  Size planned_bytes = 0;  ///< What it takes on this machine; the floor if it does not fit.
  Size disk_bytes = 0;     ///< What it takes under the scratch folder.
  /// What it takes of a GPU, and the least that it needs there, which `fits` leaves out.
  Size device_bytes = 0, device_floor_bytes = 0;
  /// The share of defined operands, such as the ladder integrals, that is stored instead of assembled in each run.
  double stored_share = 1;
  std::vector<ProgramEstimate> programs;
  ThreadChoices threads;
};

/// Plans a stage as the engine would, with no data and no MPI. `others` are programs of sums and dots that will run
/// in it as well; their estimates follow those of its own.
StageEstimate estimate(const Stage& stage, const Machine& machine, const std::vector<Program>& others = {});

}  // namespace torcc
