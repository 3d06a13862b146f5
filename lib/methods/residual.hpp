#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// Records the CCSD residuals of `amplitudes`, which vanish at the solution. K is `exchange_integrals`.
void record_residual(const Hamiltonian& hamiltonian, const Tensor& K, const Amplitudes& amplitudes,
                     const Amplitudes& residual, const Program& eq);

/// Adds to the singles' residual the leading part of what a step of the doubles changes in it, so that the singles
/// answer that step at once (Gauss-Seidel). It vanishes at the solution, and saves about a fifth of the iterations.
void record_singles_response(const Hamiltonian& hamiltonian, const Tensor& doubles_step, const Tensor& singles_residual,
                             const Program& eq);

}  // namespace torcc
