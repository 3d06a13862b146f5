#pragma once

#include "comm/world.hpp"
#include "methods/mp2_density.hpp"
#include "orbitals/orbitals.hpp"

namespace torcc {

/// Frozen natural orbitals: the eigenvectors of MP2's virtual density whose occupation exceeds a threshold.
class NaturalOrbitals {
 public:
  explicit NaturalOrbitals(const Hamiltonian& hamiltonian);

  /// It holds the Hamiltonian.
  [[nodiscard]] Stage stage(int ranks) const;
  /// Collective, in that stage. `full` are the Hamiltonian's orbitals. Those kept are made semicanonical again.
  [[nodiscard]] Orbitals find(const World& world, Engine& engine, const Orbitals& full, double threshold) const;

 private:
  Amplitudes amplitudes_;
  Mp2 mp2_;
  Mp2Density density_;
};

}  // namespace torcc
