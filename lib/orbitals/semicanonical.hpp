#pragma once

#include "engine/eigensolver.hpp"
#include "orbitals/labels.hpp"
#include "orbitals/orbitals.hpp"

namespace torcc {

using Eigensolver = std::function<std::vector<Eigensystem>(const std::vector<Eigenproblem>&)>;

/// The number of orbitals to freeze in each spin. An impossible request is bad input.
Size frozen_count(const IntegralsHeader& header, const OrbitalSettings& settings);

/// Diagonalises the occupied and the virtual block of each spin's Fock matrix within each irrep, and freezes the
/// lowest occupied orbitals.
Orbitals make_semicanonical(const IntegralsHeader& header, const Labels& labels, Size frozen,
                            const Eigensolver& eigensolver);

}  // namespace torcc
