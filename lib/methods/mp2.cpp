#include "methods/mp2.hpp"

#include <cmath>

#include "core/error.hpp"
#include "methods/residual.hpp"

namespace torcc {

Mp2::Mp2(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, Singles singles) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
  const auto& [spaces, B, f, e] = hamiltonian;
  const auto& [t, T] = amplitudes;

  const Program eq("MP2");
  const Tensor K = exchange_integrals(hamiltonian, eq);
  eq(t(i, a)) = f(i, a) / (e(i) - e(a));
  eq(T(i, a, j, b)) = (spaces.spin_orbitals ? P(a, b) : Permutations{}) * K(i, a, j, b) / (e(i) + e(j) - e(a) - e(b));
  energy_.emplace(hamiltonian, amplitudes, K, EnergyExpression::Order::second, eq);
  if (singles == Singles::second_order) {
    eq(t(i, a)) = f(i, a);
    record_singles_response(hamiltonian, T, t, eq);
    eq(t(i, a)) = t(i, a) / (e(i) - e(a));
  }
  stage_ = {"MP2", {B, f, t, T}, {eq}};
}

CorrelationEnergy Mp2::solve(Engine& engine) const {
  engine.run(stage_.programs[0], Precision::fp64);
  const CorrelationEnergy energy = energy_->value();
  // Far beyond any molecule's, and what a gap of rounding error gives.
  constexpr double absurd = 1e5;
  if (!(std::abs(energy.total()) < absurd)) {
    fail(Status::bad_input,
         "the MP2 energy is {:g} Eh: occupied and virtual orbitals have equal energies, so this determinant cannot be "
         "the reference; check its occupation and multiplicity",
         energy.total());
  }
  return energy;
}

}  // namespace torcc
