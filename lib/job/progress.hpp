#pragma once

#include <optional>
#include <vector>

#include "io/checkpoint_file.hpp"
#include "methods/ccsd.hpp"
#include "methods/diagnostics.hpp"
#include "orbitals/loader.hpp"

namespace torcc {

/// How far a job has come: all of a checkpoint but its large arrays. It is the same on all ranks.
struct Progress {
  struct FinishedCcsd {
    CorrelationEnergy energy;
    Diagnostics diagnostics;
  };

  Fingerprint fingerprint{};
  /// Both are known from the end of the MP2 stage.
  std::optional<Orbitals> orbitals;
  std::optional<CorrelationEnergy> mp2;
  /// There are amplitudes if it has entries.
  std::vector<Iteration> history;
  /// The norm of the first step from MP2, in this job or in the one that its guess goes back to.
  double mp2_step_norm = 0;
  /// Of the amplitudes, if they met the tolerances of the job that made them.
  std::optional<FinishedCcsd> ccsd;
  /// TripleRun's progress with the amplitudes, or empty.
  std::vector<double> triples;
};

/// All but the fingerprint and the triples, as a checkpoint's tables.
checkpoint::Tables to_tables(const Progress& progress);
/// A missing or misshapen table is bad input.
Progress from_tables(const checkpoint::Contents& contents);

}  // namespace torcc
