#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/triple_sum.hpp"

namespace torcc {

/// The (T) correction of converged amplitudes over semicanonical orbitals, which need not be Hartree-Fock ones.
TripleSum triples_correction(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes);

}  // namespace torcc
