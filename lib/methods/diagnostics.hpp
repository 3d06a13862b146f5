#pragma once

#include "methods/hamiltonian.hpp"
#include "tensor/engine.hpp"

namespace torcc {

struct Diagnostics {
  double t1 = 0;  ///< Lee and Taylor: the norm of the singles over the root of the number of correlated electrons.
  double d1 = 0;  ///< Janssen and Nielsen: the greatest singular value of the singles.
  /// Greatest first, each listed once; coordinates are (i, a) and (i, a, j, b).
  std::vector<Element> largest_singles, largest_doubles;
};

/// Collective, in any stage that holds the amplitudes.
Diagnostics diagnose(Engine& engine, const Spaces& spaces, const Amplitudes& amplitudes);

}  // namespace torcc
