#include "methods/energy.hpp"

namespace torcc {

Tensor exchange_integrals(const Hamiltonian& hamiltonian, const Program& eq) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
  const Tensor& B = hamiltonian.factors;
  Tensor K("K", {i, a, j, b}, {conserves_spin({i}, {a}), conserves_spin({j}, {b}), symmetric({i, a}, {j, b})});
  eq(K(i, a, j, b)) = B(Q, i, a) * B(Q, j, b);
  return K;
}

EnergyExpression::EnergyExpression(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const Tensor& K,
                                   Order order, const Program& eq) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
  const bool spin_orbitals = hamiltonian.spaces.spin_orbitals;
  const Tensor& f = hamiltonian.fock;
  const auto& [t, T] = amplitudes;

  const Tensor tau = order == Order::all ? Tensor("tau", T.shape()) : T;
  if (order == Order::all) {
    eq(tau(i, a, j, b)) = T(i, a, j, b);
    eq(tau(i, a, j, b)) += (spin_orbitals ? P(a, b) : Permutations{}) * (t(i, a) * t(j, b));
  }
  if (spin_orbitals) {
    const Tensor Kss(
        "Kss", {i, a, j, b},
        {conserves_spin({i}, {a}), conserves_spin({j}, {b}), conserves_spin({i}, {j}), symmetric({i, a}, {j, b})});
    eq(Kss(i, a, j, b)) = K(i, a, j, b);
    eq(singles_) = f(i, a) * t(i, a);
    eq(doubles_) = K(i, a, j, b) * (0.5 * tau(i, a, j, b));
    eq(same_spin_) = Kss(i, a, j, b) * (0.5 * tau(i, a, j, b));
  } else {
    eq(singles_) = f(i, a) * (2 * t(i, a));
    eq(doubles_) = K(i, a, j, b) * (2 * tau(i, a, j, b) - tau(i, b, j, a));
    eq(same_spin_) = K(i, a, j, b) * (tau(i, a, j, b) - tau(i, b, j, a));
  }
}

CorrelationEnergy EnergyExpression::value() const {
  return {same_spin_.value(), doubles_.value() - same_spin_.value(), singles_.value()};
}

}  // namespace torcc
