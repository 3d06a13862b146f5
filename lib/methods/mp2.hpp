#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// Hartree; the three parts add up to the correlation energy.
struct CorrelationEnergy {
  double same_spin = 0, opposite_spin = 0;
  double singles = 0;  ///< From the occupied-virtual Fock block, so zero for RHF and UHF.
  [[nodiscard]] double total() const { return same_spin + opposite_spin + singles; }
};

/// First-order amplitudes and the second-order energy.
class Mp2 {
 public:
  Mp2(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes);
  /// Holds the Hamiltonian and the amplitudes.
  [[nodiscard]] const Stage& stage() const { return stage_; }
  /// Overwrites the amplitudes. The engine must have entered `stage()`.
  CorrelationEnergy solve(Engine& engine) const;

 private:
  Scalar same_spin_{"E_ss"}, opposite_spin_{"E_os"}, singles_{"E_1"};
  Stage stage_;
};

}  // namespace torcc
