#pragma once

#include <optional>
#include <vector>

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
  /// Of the amplitudes, if they met the tolerances of the job that made them.
  std::optional<FinishedCcsd> ccsd;
  /// TripleRun's progress with the amplitudes, or empty.
  std::vector<double> triples;
};

}  // namespace torcc
