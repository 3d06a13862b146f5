#pragma once

#include "tensor/expression.hpp"

namespace torcc {

/// The letters of the equations.
struct Letters {
  Index i, j, k, l;  ///< Occupied.
  Index a, b, c, d;  ///< Virtual.
  Index p, q;        ///< Either.
  Index Q;           ///< Auxiliary.
  explicit Letters(const Spaces& spaces);
};

/// The Hamiltonian over the correlated, semicanonical orbitals. Whoever loads it writes both tensors and the levels.
struct Hamiltonian {
  Spaces spaces;
  Tensor factors;  ///< B(Q,p,q), with (pq|rs) = B(Q,p,q) B(Q,r,s).
  Tensor fock;     ///< f(p,q)
  Levels levels;   ///< The diagonal of f.
  explicit Hamiltonian(const Spaces& spaces);
};

/// t(i,a) and T(i,a,j,b) = t_ij^ab, or anything of their shape.
struct Amplitudes {
  Tensor singles, doubles;
  Amplitudes(const Spaces& spaces, const std::string& singles_name, const std::string& doubles_name,
             Precision precision = Precision::fp64);
};

}  // namespace torcc
