#pragma once

#include <functional>
#include <map>

#include "io/integrals.hpp"
#include "job/job_plan.hpp"
#include "orbitals/loader.hpp"

namespace torcc {

/// The least count up to `most` at which `need`, which falls roughly as its inverse, is within `ceiling`. Each call of
/// `need` may take a second, so it starts from one that is known.
std::optional<int> least_count(const std::function<Size(int)>& need, int count, Size known_need, Size ceiling,
                               int most);

/// Plans a job on given resources, with no data and no MPI. The same input gives the same plan.
class JobPlanner {
 public:
  /// It refers to `settings` and `header`. `imported_bytes` is the most that the integrals keep in memory on any rank.
  JobPlanner(const Settings& settings, const IntegralsHeader& header, Size imported_bytes, Resources resources);

  [[nodiscard]] const Outline& outline(TileSize tile_size = TileSize::medium) const;

  /// Later plans take no more of the disk.
  void limit_disk(Size bytes_per_rank) { resources_.scratch.bytes_per_rank = bytes_per_rank; }

  /// The stages that read the integrals and make the orbitals.
  [[nodiscard]] JobPlan plan_loading() const { return plan(outline().spaces, {false, false, false}); }
  /// Those, and the method's wanted stages in these correlated spaces, which are tiled afresh. It stays in memory if it
  /// fits there, and takes the fastest back end and tiles, or those of `settled` if they fit.
  [[nodiscard]] JobPlan plan(const Spaces& spaces, Wanted wanted = {}, std::optional<Choice> settled = {}) const;

  /// The fewest nodes like these that the stages of `plan` fit on, with its choices, if any number will do.
  [[nodiscard]] std::optional<int> fewest_nodes(const JobPlan& plan, const Spaces& spaces) const;
  /// For a plan that does not fit: throws an Error that says what would.
  [[noreturn]] void refuse(const JobPlan& plan, std::optional<int> fewest_nodes) const;

 private:
  // job_choice.cpp
  [[nodiscard]] JobPlan plan_for_device(const Spaces& spaces, Wanted wanted, Choice choice) const;
  [[nodiscard]] JobPlan plan_storage(const Spaces& spaces, Wanted wanted, Choice choice) const;
  [[nodiscard]] JobPlan fastest(const Spaces& spaces, Wanted wanted, JobPlan plan) const;

  // job_refusal.cpp
  [[nodiscard]] std::string lack_of_disk(const JobPlan& plan) const;

  // job_planner.cpp
  [[nodiscard]] Machine machine_for(const Choice& choice) const;
  [[nodiscard]] JobPlan plan_with(const Spaces& spaces, Wanted wanted, const Choice& choice) const;
  [[nodiscard]] PlannedStage plan_stage(const char* name, const Stage& stage, const Machine& machine,
                                        const std::vector<Program>& others = {}) const;
  [[nodiscard]] PlannedStage plan_outline(const Choice& choice) const;
  [[nodiscard]] PlannedStage plan_ccsd(const Spaces& spaces, int diis_size, const Machine& machine) const;
  void add_ccsd(const Spaces& spaces, JobPlan& plan) const;
  [[nodiscard]] PlannedStage plan_triples(const Spaces& spaces, const Machine& machine) const;
  [[nodiscard]] Size floor_on(int nodes, const JobPlan& plan, const Spaces& spaces) const;
  [[nodiscard]] Size node_bytes(Size rank_bytes) const;

  const Settings& settings_;
  const IntegralsHeader& header_;
  Resources resources_;
  mutable std::map<TileSize, Outline> outlines_;
  Size rank_overhead_;  ///< What a rank keeps beside its tensors and its libraries.
  Machine machine_;     ///< Before any choice.
};

}  // namespace torcc
