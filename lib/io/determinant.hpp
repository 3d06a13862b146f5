#pragma once

#include "io/foreign.hpp"

namespace torcc {

struct Determinant {
  Occupation occupation;
  std::array<Matrix, 2> fock;
  double energy = 0;
  /// The largest Fock element that Brillouin's condition, in its RHF, ROHF or UHF form, says is zero.
  double brillouin = 0;

  Determinant(const ForeignHamiltonian& hamiltonian, Occupation occupied);
  /// Loosely converged files have elements of 1e-5; wrong occupations, of 1e-2.
  [[nodiscard]] bool is_hartree_fock() const { return brillouin <= 1e-4; }
};

}  // namespace torcc
