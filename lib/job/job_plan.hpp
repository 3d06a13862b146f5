#pragma once

#include <functional>
#include <span>

#include "io/integrals.hpp"
#include "job/resources.hpp"
#include "job/settings.hpp"
#include "orbitals/loader.hpp"
#include "plan/estimate.hpp"
#include "plan/triple_plan.hpp"

namespace torcc {

/// Memory is that of the fullest node, everything resident.
struct PlannedStage {
  std::string name;
  bool fits = false;
  Size bytes = 0, floor_bytes = 0;
  double stored_share = 1;
  Work work;
  double seconds = 0;
  std::vector<ProgramEstimate> programs;
};

/// A whole job in figures.
struct JobPlan {
  static constexpr int assumed_iterations = 14;

  std::vector<PlannedStage> stages;
  int diis_size = 0;
  Work iteration;  ///< Any but the first and the last.

  [[nodiscard]] const PlannedStage* find(std::string_view name) const;
  [[nodiscard]] bool fits() const;
  [[nodiscard]] Size bytes() const;
  [[nodiscard]] Size floor_bytes() const;
  [[nodiscard]] Work work() const;
  [[nodiscard]] double seconds() const;
};

inline constexpr const char *loading_stage = "orbitals and integrals", *mp2_stage = "MP2", *ccsd_stage = "CCSD",
                            *triples_stage = "(T)";

/// Of a run of the CCSD stage with iterations in these precisions. The energy is evaluated `extra_energies` more times:
/// before the first iteration of all, and after the last.
Work ccsd_work(const PlannedStage& stage, std::span<const Precision> iterations, int extra_energies);
TripleSettings triple_settings(const Settings& settings, const Resources& resources);
/// For planning: its tensors belong to no engine.
TripleSum unbound_triples(const Spaces& spaces);

/// The least count up to `most` at which `need`, which falls roughly as its inverse, is within `ceiling`. Each call of
/// `need` may take a second, so it starts from one that is known.
std::optional<int> least_count(const std::function<Size(int)>& need, int count, Size known_need, Size ceiling,
                               int most);

/// Plans a job on given resources, with no data and no MPI.
class JobPlanner {
 public:
  /// It refers to `settings`. `imported_bytes` is the most that the integrals keep in memory on any rank.
  JobPlanner(const Settings& settings, const IntegralsHeader& header, Size imported_bytes, Resources resources);

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const Outline& outline() const { return outline_; }

  /// The stages that read the integrals and make the orbitals.
  [[nodiscard]] JobPlan plan_loading() const;
  /// Those, and the stages that follow in these correlated spaces.
  [[nodiscard]] JobPlan plan(const Spaces& spaces) const;

  /// The fewest nodes like these that the job fits on, if any number will do. `plan` is the one for these resources,
  /// in `spaces` or, if that is null, of the loading alone.
  [[nodiscard]] std::optional<int> fewest_nodes(const JobPlan& plan, const Spaces* spaces) const;
  /// For a plan that does not fit: throws an Error that says what would.
  [[noreturn]] void refuse(const JobPlan& plan, std::optional<int> fewest_nodes) const;

 private:
  [[nodiscard]] PlannedStage plan_stage(const char* name, const Stage& stage) const;
  [[nodiscard]] PlannedStage plan_ccsd(const Spaces& spaces, int diis_size) const;
  void add_ccsd(const Spaces& spaces, JobPlan& plan) const;
  [[nodiscard]] PlannedStage plan_triples(const Spaces& spaces) const;
  [[nodiscard]] Size floor_on(int nodes, const Spaces* spaces) const;
  [[nodiscard]] Size node_bytes(Size rank_bytes) const;
  [[nodiscard]] double seconds_for(const Work& work, bool mixed) const;

  const Settings& settings_;
  Resources resources_;
  Machine machine_;
  Outline outline_;
  Size rank_overhead_;  ///< What a rank keeps beside its tensors and its libraries.
};

}  // namespace torcc
