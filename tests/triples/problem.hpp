#pragma once

#include <random>

#include "engine/block_engine.hpp"
#include "engine/triple_run.hpp"
#include "methods/triples.hpp"

namespace torcc::test {

struct Segments {
  std::vector<Segment> occupied, virtuals, auxiliary;
};

/// Up to the given sizes for each spin and irrep; some segments are empty.
Segments random_segments(std::mt19937& random, bool spins, int irreps, Size occupied, Size virtuals);

/// Seeded integrals, amplitudes and a full Fock matrix, held by an engine. Their values do not depend on `tile`.
class Problem {
 public:
  Problem(const Segments& segments, unsigned seed, Size tile = 5);

  /// (T) by the textbook's loops.
  double slow_energy();
  /// On a machine with the least memory that will do, if `is_tight`.
  std::unique_ptr<TripleRun> start(const TripleSettings& settings, std::span<const double> progress = {},
                                   bool is_tight = false);
  TripleStatus solve(const TripleSettings& settings, bool is_tight = false);

  Machine machine;
  Hamiltonian hamiltonian;
  Amplitudes amplitudes;
  TripleSum sum;
  BlockEngine engine;
};

}  // namespace torcc::test
