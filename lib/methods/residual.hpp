#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// Records the CCSD residuals of `amplitudes`, which vanish at the solution. K is `exchange_integrals`.
void record_residual(const Hamiltonian& hamiltonian, const Tensor& K, const Amplitudes& amplitudes,
                     const Amplitudes& residual, const Program& eq);

}  // namespace torcc
