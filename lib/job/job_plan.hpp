#pragma once

#include <span>

#include "job/resources.hpp"
#include "job/settings.hpp"
#include "plan/estimate.hpp"
#include "plan/triple_plan.hpp"

namespace torcc {

/// Memory is that of the fullest node, everything resident.
struct PlannedStage {
  std::string name;
  bool fits = false;
  Size bytes = 0, floor_bytes = 0;
  Size disk_bytes = 0;  ///< Of one rank.
  double stored_share = 1;
  Work work;
  std::vector<ProgramEstimate> programs;
  ThreadChoices threads;
  Size device_bytes = 0, device_floor_bytes = 0;  ///< Of one rank's GPU.
};

/// What the cost model decides, where the keys leave it to.
struct Choice {
  Backend backend = Backend::rma;
  Storage storage = Storage::memory;
  TileSize tile_size = TileSize::medium;
  bool operator==(const Choice&) const = default;
};

/// The stages to plan, beside the loading.
struct Wanted {
  bool mp2 = true, ccsd = true, triples = true;
  bool operator==(const Wanted&) const = default;
};

/// A whole job in figures.
struct JobPlan {
  static constexpr int assumed_iterations = 12;

  Choice choice;
  Machine machine;
  std::vector<PlannedStage> stages;
  int diis_size = 0;
  Work iteration;                ///< Any but the first and the last, with a full DIIS history.
  std::vector<Work> iterations;  ///< The assumed ones.
  /// The choices that were weighed, with the modelled time of the stage that decided.
  std::vector<std::pair<Choice, double>> alternatives;
  std::string why_not_on_disk;  ///< If it does not fit in memory, and `auto` could not help that.

  [[nodiscard]] const PlannedStage* find(std::string_view name) const;
  [[nodiscard]] bool fits() const;
  [[nodiscard]] Size bytes() const;
  [[nodiscard]] Size floor_bytes() const;
  [[nodiscard]] Size disk_bytes() const;
  [[nodiscard]] Work work() const;
};

inline constexpr const char *loading_stage = "orbitals and integrals", *mp2_stage = "MP2", *ccsd_stage = "CCSD",
                            *triples_stage = "(T)";

/// The operations of a run of the CCSD stage with iterations in these precisions.
double ccsd_flops(const PlannedStage& stage, std::span<const Precision> iterations, bool converged);
/// The time to report. Without a calibration it goes by the GEMM rate measured at start-up, which no choice does.
double expected_seconds(const Work& work, const Resources& resources);
Mp2::Singles mp2_singles(const Settings& settings);
TripleSettings triple_settings(const Settings& settings, const Resources& resources);
/// For planning: its tensors belong to no engine.
TripleSum unbound_triples(const Spaces& spaces);

}  // namespace torcc
