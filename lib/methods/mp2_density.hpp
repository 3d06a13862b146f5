#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/program.hpp"

namespace torcc {

/// The virtual block of the unrelaxed one-particle density, from first-order doubles. It counts both spins of a closed
/// shell, and is doubled for spin orbitals, so that one threshold on its eigenvalues means the same for both.
struct Mp2Density {
  Tensor density;  ///< (a,b), in the coordinates of Spaces::virtuals.
  Program program{"density"};
  Mp2Density(const Spaces& spaces, const Amplitudes& amplitudes);
};

}  // namespace torcc
