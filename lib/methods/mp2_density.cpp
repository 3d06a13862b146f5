#include "methods/mp2_density.hpp"

namespace torcc {

Mp2Density::Mp2Density(const Spaces& spaces, const Amplitudes& amplitudes) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(spaces);
  density = Tensor("P", {a, b}, {conserves_spin({a}, {b}), symmetric({a}, {b})});
  const Tensor& T = amplitudes.doubles;
  const Program& eq = program;
  if (spaces.spin_orbitals) {
    eq(density(a, b)) = T(i, a, j, c) * T(i, b, j, c);
  } else {
    eq(density(a, b)) = T(i, a, j, c) * (4 * T(i, b, j, c) - 2 * T(i, c, j, b));
  }
}

}  // namespace torcc
