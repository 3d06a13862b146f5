#include "methods/residual.hpp"

namespace torcc {
namespace {

/// The singles enter only through the factors and the Fock matrix, dressed as D and F. The closed-shell and
/// spin-orbital equations differ in their rings and in a few factors; docs/methods.md has both in full.
class Equations : Letters {
 public:
  Equations(const Hamiltonian& hamiltonian, Tensor K, const Amplitudes& amplitudes, const Amplitudes& residual,
            Program eq, Program precise)
      : Letters(hamiltonian.spaces),
        closed_shell(!hamiltonian.spaces.spin_orbitals),
        eq(std::move(eq)),
        precise(std::move(precise)),
        B(hamiltonian.factors),
        f(hamiltonian.fock),
        K(std::move(K)),
        t(amplitudes.singles),
        T(amplitudes.doubles),
        R1(residual.singles),
        R2(residual.doubles) {}

  [[nodiscard]] DressedFock record() const {
    particle_ladder();
    dressing();
    hole_ladder();
    coulomb_terms();
    closed_shell ? closed_shell_rings() : spin_orbital_rings();
    fock_terms();
    if (!closed_shell) antisymmetrize();
    return {F, Gv, Go};
  }

 private:
  const bool closed_shell;
  const Program eq, precise;
  const Tensor B, f, K, t, T, R1, R2;
  const Tensor D{"D", {Q, p, q}, {conserves_spin({p}, {q})}};
  const Tensor F{"F", {p, q}, {conserves_spin({p}, {q})}};
  const Tensor Gv{"Gv", {b, c}, {conserves_spin({b}, {c})}}, Go{"Go", {k, j}, {conserves_spin({k}, {j})}};
  const Tensor H{"H", {i, k, j, l}, {conserves_spin({i, j}, {k, l}), symmetric({i, k}, {j, l})}};
  const Tensor A{"A", {i, a, k, c}, {conserves_spin({i, c}, {a, k})}};
  const Permutations Piajb = P({i, a}, {j, b});
  /// What completes a term that singles out a or b, and one that singles out i or j.
  const Permutations Pab = closed_shell ? Piajb : P(a, b), Pij = closed_shell ? Piajb : P(i, j);

  // clang-format off
  Sum X(const Index& i, const Index& a, const Index& j, const Index& b) const { return T(i,b,j,a); }
  Sum U(const Index& i, const Index& a, const Index& j, const Index& b) const {
    return closed_shell ? 2 * T(i,a,j,b) - X(i,a,j,b) : T(i,a,j,b);
  }

  /// The integrals are left bare, so that they can be stored; the singles are applied to the product.
  void particle_ladder() const {
    const Symmetry spin = conserves_spin({i,j}, {p,q}), spin_kb = conserves_spin({i,j}, {k,b});
    const Tensor V = Tensor::defined("V", {p,c,q,d},
        {conserves_spin({p}, {c}), conserves_spin({q}, {d}), symmetric({p,c}, {q,d})}, B(Q,p,c) * B(Q,q,d));
    const Tensor Z("Z", {i,p,j,q}, closed_shell ? std::vector{spin, symmetric({i,p}, {j,q})}
                                                : std::vector{spin, antisymmetric(i,j), antisymmetric(p,q)});
    const Tensor Zt("Zt", {i,k,j,b}, closed_shell ? std::vector{spin_kb} : std::vector{spin_kb, antisymmetric(i,j)});

    eq(Z(i,p,j,q))   = T(i,c,j,d) * V(p,c,q,d);
    eq(R2(i,a,j,b))  = Z(i,a,j,b);
    eq(H(i,k,j,l))   = (closed_shell ? 1 : 0.5) * Z(i,k,j,l);
    eq(Zt(i,k,j,b))  = Z(i,k,j,b);
    eq(Zt(i,k,j,b)) -= Z(i,k,j,l) * (0.5 * t(l,b));
    eq(R2(i,a,j,b)) -= Pab * (t(k,a) * Zt(i,k,j,b));
  }

  void dressing() const {
    const Tensor x("x", {Q}), Bt("Bt", {Q,p,i}, {conserves_spin({p}, {i})});

    eq(x(Q))      = B(Q,k,c) * t(k,c);
    eq(Bt(Q,p,i)) = B(Q,p,c) * t(i,c);
    eq(D(Q,p,q))  = B(Q,p,q);
    eq(D(Q,p,i)) += Bt(Q,p,i);
    eq(D(Q,a,q)) -= t(k,a) * D(Q,k,q);

    eq(F(p,q))  = f(p,q);
    eq(F(p,q)) += B(Q,p,q) * ((closed_shell ? 2 : 1) * x(Q));
    eq(F(p,q)) -= Bt(Q,p,k) * B(Q,k,q);
    eq(F(p,i)) += F(p,c) * t(i,c);
    eq(F(a,q)) -= t(k,a) * F(k,q);
  }

  void hole_ladder() const {
    eq(H(i,k,j,l))  += D(Q,k,i) * D(Q,l,j);
    eq(R2(i,a,j,b)) += H(i,k,j,l) * T(k,a,l,b);
  }

  /// All that passes through the factors: the singles, the driving integral, the Coulomb rings, Gv and Go.
  void coulomb_terms() const {
    const Tensor Y("Y", {Q,i,a}, {conserves_spin({i}, {a})}), W("W", Y.shape());

    eq(Y(Q,i,a)) = U(i,a,k,c) * B(Q,k,c);
    eq(W(Q,i,a)) = Y(Q,i,a) + D(Q,a,i);
    eq(Gv(b,c))  = F(b,c);
    eq(Gv(b,c)) -= Y(Q,k,b) * B(Q,k,c);
    eq(Go(k,j))  = F(k,j);
    eq(Go(k,j)) += B(Q,k,d) * Y(Q,j,d);

    eq(R1(i,a))  = F(a,i);
    eq(R1(i,a)) += U(i,a,k,c) * F(k,c);
    eq(R1(i,a)) += D(Q,a,d) * Y(Q,i,d);
    eq(R1(i,a)) -= Y(Q,k,a) * D(Q,k,i);

    eq(R2(i,a,j,b)) += (closed_shell ? Permutations{} : P(a,b)) * (W(Q,i,a) * W(Q,j,b));
  }

  /// M Kx M = M Lo M + its transpose, which halves the first product of each quadratic ring.
  LowerTriangle Lo() const { return lower(K(l,c,k,d), {l,d}, {k,c}); }

  void closed_shell_rings() const {
    const Tensor SX("SX", T.shape());

    eq(A(i,a,k,c))   = D(Q,k,i) * D(Q,a,c);
    eq(A(i,a,k,c))  -= X(i,a,l,d) * Lo();
    eq(SX(i,a,j,b))  = Piajb * (A(i,a,k,c) * X(k,c,j,b));
    eq(R2(i,a,j,b)) -= 0.5 * SX(i,a,j,b) + SX(j,a,i,b);
    eq(A(i,a,k,c))  += 2 * T(i,a,l,d) * Lo();  // Now J + U Lo.
    eq(R2(i,a,j,b)) -= Piajb * (0.5 * A(i,a,k,c) * U(k,c,j,b));
  }

  void spin_orbital_rings() const {
    eq(A(i,a,k,c))   = D(Q,k,i) * D(Q,a,c);
    eq(A(i,a,k,c))  += T(i,a,l,d) * Lo();
    eq(R2(i,a,j,b)) -= P(i,j) * P(a,b) * (A(i,a,k,c) * T(k,c,j,b));
  }

  void fock_terms() const {
    precise(R2(i,a,j,b)) += Pab * (T(i,a,j,c) * Gv(b,c));
    precise(R2(i,a,j,b)) -= Pij * (T(i,a,k,b) * Go(k,j));
  }

  /// Blocks on the diagonal are antisymmetric only up to rounding, and the steps can amplify the rest.
  void antisymmetrize() const {
    const Tensor S("S", T.shape());

    precise(S(i,a,j,b))  = P(i,j) * (0.5 * R2(i,a,j,b));
    precise(R2(i,a,j,b)) = P(a,b) * (0.5 * S(i,a,j,b));
  }
  // clang-format on
};

}  // namespace

DressedFock record_residual(const Hamiltonian& hamiltonian, const Tensor& K, const Amplitudes& amplitudes,
                            const Amplitudes& residual, const Program& eq, const std::optional<Program>& precise) {
  return Equations(hamiltonian, K, amplitudes, residual, eq, precise.value_or(eq)).record();
}

void record_singles_response(const Hamiltonian& hamiltonian, const Tensor& doubles_step, const Tensor& singles_residual,
                             const Program& eq) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
  const Tensor &B = hamiltonian.factors, &dT = doubles_step, &R1 = singles_residual;
  const Tensor dY("dY", {Q, i, a}, {conserves_spin({i}, {a})});
  // clang-format off
  eq(dY(Q,i,a)) = (hamiltonian.spaces.spin_orbitals ? dT(i,a,k,c) : 2 * dT(i,a,k,c) - dT(i,c,k,a)) * B(Q,k,c);
  eq(R1(i,a))  += B(Q,a,d) * dY(Q,i,d);
  eq(R1(i,a))  -= dY(Q,k,a) * B(Q,k,i);
  // clang-format on
}

}  // namespace torcc
