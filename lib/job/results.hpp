#pragma once

#include "core/error.hpp"
#include "engine/block_engine.hpp"
#include "job/bench_figures.hpp"
#include "job/job_plan.hpp"
#include "job/restart.hpp"

namespace torcc {

const char* version();
/// As `extras.status` spells it.
const char* name_of(Status status);

struct ProblemFacts {
  Reference reference = Reference::rhf;
  double reference_energy = 0;
  std::string approximation;
  Size orbitals = 0, alpha_electrons = 0, beta_electrons = 0;
  Size frozen = 0, occupied = 0, virtuals = 0, auxiliary = 0, irreps = 1;
};
ProblemFacts facts_of(const IntegralsHeader& header, const Orbitals& orbitals, const Spaces& spaces);

struct NamedAmplitude {
  std::vector<std::string> occupied, virtuals;
  double value = 0;
};
struct NamedDiagnostics {
  double t1 = 0, d1 = 0;
  std::vector<NamedAmplitude> largest_singles, largest_doubles;
};
NamedDiagnostics name_orbitals(const Diagnostics& diagnostics, const Orbitals& orbitals);

struct StageCost {
  std::string name;
  double seconds = 0, flops = 0;
  double predicted_flops = 0;
  double unplanned_flops = 0;  ///< The part of `flops` that depends on the course of the run.
};

/// A row of the table of `torcc plan`.
struct LayoutCost {
  int ranks = 1, nodes = 1;
  bool fits = false;
  Choice choice;
  Size bytes = 0;
  double seconds = 0, node_hours = 0;
  std::optional<double> joules;
  bool fastest = false, cheapest = false;
};

/// All that a job has found so far. The log's summary and the results file are both made from it.
struct Results {
  Settings settings;
  bool only_planned = false;
  Status status = Status::failed;
  std::string message;

  std::optional<Resources> resources;
  std::optional<ProblemFacts> problem;
  std::optional<JobPlan> plan;
  std::optional<int> fewest_nodes;
  std::vector<LayoutCost> layouts;

  /// Both include the correction for dropped natural orbitals.
  std::optional<CorrelationEnergy> mp2, ccsd;
  std::optional<double> natural_orbital_correction;
  std::optional<TripleStatus> triples;
  std::vector<Iteration> history;
  int resumed_iterations = 0;
  std::optional<NamedDiagnostics> diagnostics;

  std::vector<StageCost> stages;
  std::optional<Profile> profile;
  std::optional<CheckpointCosts> checkpoints;
  std::optional<double> joules;
  std::optional<BenchFigures> bench;  ///< Set from the start of a benchmark.

  /// Of the highest method that has finished.
  [[nodiscard]] double total_energy() const;
};

/// Replaces `settings.results` atomically; an Error if it cannot.
void write_results(const Results& results);
bool holds_finished_run(const std::filesystem::path& results_file);

}  // namespace torcc
