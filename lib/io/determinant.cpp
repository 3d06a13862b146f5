#include "io/determinant.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/gemm.hpp"

namespace torcc {
namespace {

std::vector<Size> occupied_orbitals(const std::vector<int>& occupation) {
  std::vector<Size> orbitals;
  for (Size p = 0; p < std::ssize(occupation); ++p) {
    if (occupation[p] == 1) orbitals.push_back(p);
  }
  return orbitals;
}

/// J(pq), packed, for each set in turn.
Matrix coulomb(const ForeignHamiltonian& hamiltonian, const Occupation& occupation) {
  const CholeskyVectors& factors = hamiltonian.factors;
  Matrix density(1, factors.count);
  for (const int spin : {0, 1}) {
    for (const Size i : occupied_orbitals(occupation[spin])) {
      for (Size Q = 0; Q < factors.count; ++Q) density(0, Q) += hamiltonian.pairs(Q, spin)[packed(i, i)];
    }
  }
  Matrix potential(hamiltonian.sets(), triangle(hamiltonian.orbitals));
  gemm(1, factors.length, factors.count, 1, view(density), {factors.row(0), factors.length}, 0,
       {potential.values.data(), factors.length});
  return potential;
}

/// K(p,q) = B(Q,i,p) B(Q,i,q).
Matrix exchange(const ForeignHamiltonian& hamiltonian, int spin, const std::vector<Size>& occupied) {
  constexpr Size panel_rows = 1024;
  const Size n = hamiltonian.orbitals;
  Matrix potential(n, n);
  Matrix panel(panel_rows, n);
  const Size count = std::ssize(occupied);
  in_pieces(hamiltonian.factors.count * count, panel_rows, [&](Range rows) {
    for (Size row = rows.begin; row < rows.end; ++row) {
      const double* pairs = hamiltonian.pairs(row / count, spin);
      for (Size p = 0; p < n; ++p) panel(row - rows.begin, p) = pairs[packed(occupied[row % count], p)];
    }
    gemm(n, n, rows.size(), 1, view(panel).transpose(), view(panel), 1, view(potential));
  });
  return potential;
}

Matrix fock_matrix(const ForeignHamiltonian& hamiltonian, int spin, const Occupation& occupation, const Matrix& j) {
  const Size set = hamiltonian.set_of(spin);
  const Matrix k = exchange(hamiltonian, spin, occupied_orbitals(occupation[spin]));
  Matrix fock = hamiltonian.one_electron[set];
  for (Size p = 0; p < fock.rows; ++p) {
    for (Size q = 0; q <= p; ++q) fock(q, p) = fock(p, q) += j(set, packed(p, q)) - k(p, q);
  }
  return fock;
}

/// A rotation of orbitals that both spins share must leave the energy stationary only in the sum over spins.
double largest_gradient(const Determinant& determinant, bool restricted) {
  double largest = 0;
  for (Size p = 0; p < determinant.fock[0].rows; ++p) {
    for (Size q = 0; q < p; ++q) {
      const auto gradient = [&](int spin) {
        return (determinant.occupation[spin][p] - determinant.occupation[spin][q]) * determinant.fock[spin](p, q);
      };
      largest = restricted ? std::max(largest, std::abs(gradient(0) + gradient(1)) / 2)
                           : std::max({largest, std::abs(gradient(0)), std::abs(gradient(1))});
    }
  }
  return largest;
}

}  // namespace

Determinant::Determinant(const ForeignHamiltonian& hamiltonian, Occupation occupied)
    : occupation(std::move(occupied)), energy(hamiltonian.constant) {
  const Matrix j = coulomb(hamiltonian, occupation);
  fock[0] = fock_matrix(hamiltonian, 0, occupation, j);
  const bool closed_shell = hamiltonian.restricted() && occupation[0] == occupation[1];
  fock[1] = closed_shell ? fock[0] : fock_matrix(hamiltonian, 1, occupation, j);
  for (const int spin : {0, 1}) {
    const Matrix& h = hamiltonian.one_electron[hamiltonian.set_of(spin)];
    for (const Size i : occupied_orbitals(occupation[spin])) energy += (h(i, i) + fock[spin](i, i)) / 2;
  }
  brillouin = largest_gradient(*this, hamiltonian.restricted());
}

}  // namespace torcc
