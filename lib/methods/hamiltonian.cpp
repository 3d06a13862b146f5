#include "methods/hamiltonian.hpp"

namespace torcc {

Letters::Letters(const Spaces& spaces)
    : i{'i', spaces.occupied},
      j{'j', spaces.occupied},
      k{'k', spaces.occupied},
      l{'l', spaces.occupied},
      a{'a', spaces.virtuals},
      b{'b', spaces.virtuals},
      c{'c', spaces.virtuals},
      d{'d', spaces.virtuals},
      p{'p', spaces.all},
      q{'q', spaces.all},
      Q{'Q', spaces.auxiliary} {}

Hamiltonian::Hamiltonian(const Spaces& spaces) : spaces(spaces) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(spaces);
  factors = Tensor("B", {Q, p, q}, {conserves_spin({p}, {q}), symmetric({p}, {q})});
  fock = Tensor("f", {p, q}, {conserves_spin({p}, {q})});
}

Amplitudes::Amplitudes(const Spaces& spaces, const std::string& singles_name, const std::string& doubles_name,
                       Precision precision) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(spaces);
  const Symmetry spin = conserves_spin({i, j}, {a, b});
  const std::vector<Symmetry> symmetries = spaces.spin_orbitals
                                               ? std::vector{spin, antisymmetric(i, j), antisymmetric(a, b)}
                                               : std::vector{spin, symmetric({i, a}, {j, b})};
  singles = Tensor(singles_name, Shape({i, a}, {conserves_spin({i}, {a})}), precision);
  doubles = Tensor(doubles_name, Shape({i, a, j, b}, symmetries), precision);
}

}  // namespace torcc
