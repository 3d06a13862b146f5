#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "io/occupation.hpp"
#include "kernel/cholesky.hpp"

namespace torcc {

/// An occupation that a file suggests. It is used only once it is proved.
struct Hint {
  std::string source;
  Occupation occupation;
};

/// The Hamiltonian that another program's file holds, whole on one rank. It has one set of orbitals for both spins,
/// or an alpha and a beta set.
struct ForeignHamiltonian {
  std::string file;
  Size orbitals = 0;
  std::array<Size, 2> electrons{};
  double constant = 0;
  std::vector<Matrix> one_electron;  ///< For each set.
  CholeskyVectors factors;           ///< Each vector holds the packed pairs of one set after the other.
  std::string approximation;
  std::uint64_t two_electron_hash = 0;
  std::vector<Hint> hints;   ///< The most trusted first.
  std::vector<Size> labels;  ///< Of each set's orbitals in turn, equal within an irrep. Or empty.

  [[nodiscard]] Size sets() const { return std::ssize(one_electron); }
  [[nodiscard]] bool restricted() const { return sets() == 1; }
  [[nodiscard]] Size set_of(Size spin) const { return restricted() ? 0 : spin; }
  /// B[vector, pq] in the orbitals of one spin.
  [[nodiscard]] const double* pairs(Size vector, Size spin) const {
    return factors.row(vector) + set_of(spin) * triangle(orbitals);
  }
  /// Fills the orbitals of lowest energy. Like the labels, the energies are of each set in turn.
  [[nodiscard]] Occupation aufbau(const std::vector<double>& energies) const;
};

}  // namespace torcc
