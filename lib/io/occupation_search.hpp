#pragma once

#include "io/determinant.hpp"

namespace torcc {

struct FoundDeterminant {
  Determinant determinant;
  std::string source;
};

/// The first of the file's hints that proves to be Hartree-Fock, or else the lowest such determinant that a search
/// meets. Bad input if there is none.
FoundDeterminant find_hartree_fock(const ForeignHamiltonian& hamiltonian);

}  // namespace torcc
