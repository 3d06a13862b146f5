#include "methods/alignment.hpp"

#include <cmath>

namespace torcc {

Alignment::Alignment(const Hamiltonian& hamiltonian, const Amplitudes& first_order)
    : guess(hamiltonian.spaces, "g", "G"),
      occupied{{}, Program("occupied overlap"), Program("occupied turn")},
      virtuals{{}, Program("virtual overlap"), Program("virtual turn")} {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
  const Tensor &T = first_order.doubles, &g = guess.singles, &G = guess.doubles, &B = hamiltonian.factors;
  const Tensor O = occupied.matrix = Tensor("O", {i, k}, {conserves_spin({i}, {k})});
  const Tensor V = virtuals.matrix = Tensor("V", {a, c}, {conserves_spin({a}, {c})});
  const Tensor x("x", g.shape()), X("X", {i, a, j, b}, {conserves_spin({i, j}, {a, b})});

  occupied.overlap(O(i, k)) = T(i, a, j, b) * G(k, a, j, b);
  occupied.turn(X(i, a, j, b)) = O(i, k) * G(k, a, j, b);
  occupied.turn(G(i, a, j, b)) = O(j, l) * X(i, a, l, b);
  occupied.turn(x(i, a)) = O(i, k) * g(k, a);
  occupied.turn(g(i, a)) = x(i, a);

  virtuals.overlap(V(b, d)) = T(i, a, j, b) * G(i, a, j, d);
  virtuals.turn(X(i, a, j, b)) = G(i, a, j, d) * V(b, d);
  virtuals.turn(G(i, a, j, b)) = X(i, c, j, b) * V(a, c);
  virtuals.turn(x(i, a)) = g(i, c) * V(a, c);
  virtuals.turn(g(i, a)) = x(i, a);

  const Program& eq = compare;
  const Tensor Y("Y", {Q, i, a}, {conserves_spin({i}, {a})}), t("t2", g.shape());
  const Sum U = hamiltonian.spaces.spin_orbitals ? Sum(G(i, a, k, c)) : 2 * G(i, a, k, c) - G(i, c, k, a);
  eq(Y(Q, i, a)) = U * B(Q, k, c);
  eq(x(i, a)) = hamiltonian.fock(i, a);
  eq(x(i, a)) += B(Q, a, d) * Y(Q, i, d);
  eq(x(i, a)) -= Y(Q, k, a) * B(Q, k, i);
  eq(t(i, a)) = x(i, a) / (hamiltonian.levels(i) - hamiltonian.levels(a));
  const auto record_cosine = [&](const Cosine& cosine, const Term& mine, const Term& theirs) {
    eq(cosine.mixed) = mine * theirs;
    eq(cosine.mine) = mine * mine;
    eq(cosine.theirs) = theirs * theirs;
  };
  record_cosine(singles, t(i, a), g(i, a));
  record_cosine(doubles, T(i, a, j, b), G(i, a, j, b));

  stage = {"guess",
           {B, hamiltonian.fock, first_order.singles, T, g, G, O, V},
           {occupied.overlap, occupied.turn, virtuals.overlap, virtuals.turn, compare}};
}

double Alignment::Cosine::value() const {
  const double norms = std::sqrt(mine.value() * theirs.value());
  return norms > 0 ? mixed.value() / norms : 0;
}

}  // namespace torcc
