#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// Hartree; the three parts add up to the correlation energy.
struct CorrelationEnergy {
  double same_spin = 0, opposite_spin = 0;
  double singles = 0;  ///< From the occupied-virtual Fock block, so zero for RHF and UHF.
  [[nodiscard]] double total() const { return same_spin + opposite_spin + singles; }
  /// With a small difference from `energy` shared among the parts by their sizes.
  [[nodiscard]] CorrelationEnergy adjusted_to(double energy) const;
};

/// K(i,a,j,b) = (ia|jb): a tensor for it, and the line that computes it.
Tensor exchange_integrals(const Hamiltonian& hamiltonian, const Program& eq);

/// The correlation energy of given amplitudes.
class EnergyExpression {
 public:
  enum class Order { second, all };  ///< Whether products of singles count.

  /// Records its lines in `eq`.
  EnergyExpression(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const Tensor& K, Order order,
                   const Program& eq);
  /// After the program has run.
  [[nodiscard]] CorrelationEnergy value() const;

 private:
  Scalar doubles_{"E2"}, same_spin_{"E2ss"}, singles_{"E1"};
};

/// The CCSD energy plus the residuals, weighted by the amplitudes in place of the multipliers that they resemble. The
/// weighted residuals cancel most of the error that is linear in the amplitudes', and vanish at the solution.
class Lagrangian {
 public:
  /// Records its lines in `eq`. F is the Fock matrix, dressed with these singles.
  Lagrangian(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const Amplitudes& residual, const Tensor& K,
             const Tensor& F, const Program& eq);
  /// Both after the program has run.
  [[nodiscard]] double value() const { return energy_.value() + correction(); }
  [[nodiscard]] double correction() const { return correction_.value(); }

 private:
  Scalar energy_{"E"}, correction_{"dE"};
};

}  // namespace torcc
