#include "methods/triples.hpp"

namespace torcc {
namespace {

/// g(p,q,r,s) = (pq|rs), of which only the parts in use are ever made.
Tensor integrals(const Hamiltonian& hamiltonian) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
  const Index r{'r', p.space};
  const Index s{'s', p.space};
  const Tensor& B = hamiltonian.factors;
  return Tensor::defined("g", {p, q, r, s}, {conserves_spin({p}, {q}), conserves_spin({r}, {s})},
                         B(Q, p, q) * B(Q, r, s));
}

// clang-format off
void write_closed_shell(TripleSum& E, const Letters& letters, const Tensor& f, const Tensor& g, const Tensor& t,
                        const Tensor& T) {
  const auto& [i, j, k, l, a, b, c, d, p, q, Q] = letters;
  const Permutations three = P({k,c}, {i,a}, {j,b}, +1);
  const Permutations six = three * P({i,a}, {j,b});
  const Exchange ij{{i}, {j}}, jk{{j}, {k}}, ik{{i}, {k}};

  E.X = {six,   {g(i,a,b,d) * T(k,c,j,d),   -1 * T(i,a,l,b) * g(k,c,j,l)}};
  E.Y = {three, {g(i,a,j,b) * t(k,c),            T(i,a,j,b) * f(k,c)}};
  E.form = {{{{}, 4}, {{ij, jk}, 1}, {{jk, ij}, 1}, {{ij}, -2}, {{jk}, -2}, {{ik}, -2}}};
  E.factor = 1.0 / 3;
}

/// The triples are P(i/jk) X, so their square, with its 1/36, is 1/12 of X P(i/jk) X.
void write_spin_orbital(TripleSum& E, const Letters& letters, const Tensor& f, const Tensor& g, const Tensor& t,
                        const Tensor& T) {
  const auto& [i, j, k, l, a, b, c, d, p, q, Q] = letters;
  const Permutations a_bc = P({a}, {b}, {c}, -1);

  E.X = {a_bc, {(P(b,c) * g(i,c,b,d)) * T(j,a,k,d),   -1 * T(i,b,l,c) * (P(j,k) * g(k,a,j,l))}};
  E.Y = {a_bc, {(P(b,c) * g(j,b,k,c)) * t(i,a),            T(j,b,k,c) * f(i,a)}};
  E.form = P({i}, {j}, {k}, -1);
  E.factor = 1.0 / 12;
  E.antisymmetric = true;
}
// clang-format on

}  // namespace

TripleSum triples_correction(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes) {
  const Letters letters(hamiltonian.spaces);
  const auto& [i, j, k, l, a, b, c, d, p, q, Q] = letters;
  const Levels& e = hamiltonian.levels;
  TripleSum sum{.inputs = {hamiltonian.factors, hamiltonian.fock, amplitudes.singles, amplitudes.doubles},
                .inner = {i, j, k},
                .outer = {a, b, c},
                .denominator = e(i) + e(j) + e(k) - e(a) - e(b) - e(c),
                .guide = amplitudes.doubles};
  const auto write = hamiltonian.spaces.spin_orbitals ? write_spin_orbital : write_closed_shell;
  write(sum, letters, hamiltonian.fock, integrals(hamiltonian), amplitudes.singles, amplitudes.doubles);
  return sum;
}

}  // namespace torcc
