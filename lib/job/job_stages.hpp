#pragma once

#include "job/job_plan.hpp"

namespace torcc {

// The stages of a job, for planning: their tensors belong to no engine.

Spaces retiled(const Spaces& spaces, int ranks, TileSize size);
Stage stage_of_mp2(const Spaces& spaces, const Settings& settings);

struct CcsdStage {
  Stage stage;
  /// What DIIS runs in each iteration, and what it adds for each vector of its history.
  std::vector<Program> diis;
};
CcsdStage stage_of_ccsd(const Spaces& spaces, CcsdSettings solver, int diis_size);

/// The programs that an iteration in `precision` runs before DIIS, each with its own precision.
std::array<std::pair<const char*, Precision>, 3> programs_of_an_iteration(Precision precision);
/// Of iteration `number`, from 0, of a run of that stage.
Work iteration_work(const PlannedStage& stage, int number, int diis_size, Precision precision);
/// The assumed iterations of a job.
std::vector<Work> assumed_iterations(const PlannedStage& stage, int diis_size, bool mixed);
const ProgramEstimate& program_of(const PlannedStage& stage, std::string_view name);

}  // namespace torcc
