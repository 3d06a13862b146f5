#pragma once

#include <string>

#include "scaling/simulated_torus.hpp"

namespace torcc::scaling {

/// A closed shell without symmetry, in double precision, on a torus with one rank on each node.
struct Scenario {
  Size occupied = 0, virtuals = 0, auxiliary = 0;
  Torus torus;
  Network network;
  double node_flops = 0;
  Size node_bytes = 0;
  /// If set, the ranks of the same plan lie on random nodes.
  std::optional<std::uint64_t> seed;
  /// Nothing if the stages are only planned.
  std::optional<Fidelity> fidelity;
  bool with_triples = true;
};

struct LineCost {
  std::string text;
  Cost cost;
};

struct Outcome {
  // The planner's figures.
  bool fits = false;
  Size floor_bytes = 0, planned_bytes = 0;  ///< Of a node.
  double flops = 0, remote_bytes = 0;
  std::optional<double> seconds;  ///< By the cost model.
  /// Empty if the stage was not replayed.
  std::vector<LineCost> lines;
};

struct Outcomes {
  Outcome ccsd;  ///< Of a later iteration.
  std::optional<Outcome> triples;
};

Outcomes replay(const Scenario& scenario);

}  // namespace torcc::scaling
