#include "methods/energy.hpp"

#include <cmath>

namespace torcc {

CorrelationEnergy CorrelationEnergy::adjusted_to(double energy) const {
  const double size = std::abs(same_spin) + std::abs(opposite_spin) + std::abs(singles);
  const auto adjusted = [&](double part) { return part == 0 ? 0 : part + (energy - total()) * std::abs(part) / size; };
  return {adjusted(same_spin), adjusted(opposite_spin), adjusted(singles)};
}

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

// The products of singles are in F - f, which spares a pass over the doubles.
Lagrangian::Lagrangian(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const Amplitudes& residual,
                       const Tensor& K, const Tensor& F, const Program& eq) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
  const Tensor& f = hamiltonian.fock;
  const auto& [t, T] = amplitudes;
  const auto& [R1, R2] = residual;

  if (hamiltonian.spaces.spin_orbitals) {
    eq(energy_) = t(i, a) * (0.5 * (f(i, a) + F(i, a)));
    eq(energy_) += K(i, a, j, b) * (0.5 * T(i, a, j, b));
    eq(correction_) = R1(i, a) * t(i, a);
    eq(correction_) += R2(i, a, j, b) * (0.25 * T(i, a, j, b));
  } else {
    const Sum U = 2 * T(i, a, j, b) - T(i, b, j, a);
    eq(energy_) = t(i, a) * (f(i, a) + F(i, a));
    eq(energy_) += K(i, a, j, b) * U;
    eq(correction_) = R1(i, a) * (2 * t(i, a));
    eq(correction_) += R2(i, a, j, b) * U;
  }
}

}  // namespace torcc
