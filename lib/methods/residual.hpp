#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// The dressed Fock matrix, and what the doubles make of its virtual and occupied blocks.
struct DressedFock {
  Tensor F, Gv, Go;
};

/// Records the CCSD residuals of `amplitudes`, which vanish at the solution. K is `exchange_integrals`.
///
/// Orbital energies rounded to fp32 would shift the energy by 1e-7 Eh. The few cheap terms that have them go to
/// `precise` if it is given, to be run next and in fp64, in a stage that holds the returned tensors.
DressedFock record_residual(const Hamiltonian& hamiltonian, const Tensor& K, const Amplitudes& amplitudes,
                            const Amplitudes& residual, const Program& eq, const std::optional<Program>& precise = {});

/// Adds to the singles' residual the leading part of what a step of the doubles changes in it, so that the singles
/// answer that step at once (Gauss-Seidel). It vanishes at the solution, and saves about a fifth of the iterations.
void record_singles_response(const Hamiltonian& hamiltonian, const Tensor& doubles_step, const Tensor& singles_residual,
                             const Program& eq);

}  // namespace torcc
