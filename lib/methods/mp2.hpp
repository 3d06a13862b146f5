#pragma once

#include "methods/energy.hpp"

namespace torcc {

/// First-order amplitudes and the second-order energy.
class Mp2 {
 public:
  Mp2(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes);
  /// Holds the Hamiltonian and the amplitudes.
  [[nodiscard]] const Stage& stage() const { return stage_; }
  /// Overwrites the amplitudes. The engine must have entered `stage()`.
  CorrelationEnergy solve(Engine& engine) const;

 private:
  Stage stage_;
  std::optional<EnergyExpression> energy_;
};

}  // namespace torcc
