#pragma once

#include "io/foreign.hpp"

namespace torcc {

/// The file's labels as irreps that multiply by XOR, or nothing if they carry no symmetry. Programs number irreps in
/// many ways and rarely name the group, so the multiplication table is read off the integrals that do not vanish.
std::vector<int> xor_irreps(const ForeignHamiltonian& hamiltonian);

}  // namespace torcc
