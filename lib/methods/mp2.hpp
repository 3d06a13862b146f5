#pragma once

#include "methods/energy.hpp"

namespace torcc {

/// First-order amplitudes and the second-order energy.
class Mp2 {
 public:
  /// As a start for CCSD, singles of second order save nearly half an iteration. The energy is the same with both.
  enum class Singles { first_order, second_order };

  Mp2(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, Singles singles = Singles::first_order);
  /// Holds the Hamiltonian and the amplitudes.
  [[nodiscard]] const Stage& stage() const { return stage_; }
  /// Overwrites the amplitudes. The engine must have entered `stage()`.
  CorrelationEnergy solve(Engine& engine) const;

 private:
  Stage stage_;
  std::optional<EnergyExpression> energy_;
};

}  // namespace torcc
