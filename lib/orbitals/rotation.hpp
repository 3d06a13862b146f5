#pragma once

#include "orbitals/labels.hpp"
#include "orbitals/orbitals.hpp"

namespace torcc {

/// Not collective. Gives rows of one spin's factors over the file's pairs of one irrep, in the order of Pairs. The rows
/// are counted within that irrep's auxiliary functions.
using FactorReader = std::function<void(int spin, int irrep, Range rows, std::span<double> values)>;

/// Collective. Fills the Hamiltonian, which the engine holds, in the given orbitals. Each rank rotates its share of the
/// factors' rows.
void write_hamiltonian(const World& world, Engine& engine, const Hamiltonian& hamiltonian,
                       const IntegralsHeader& header, const Labels& labels, const Orbitals& orbitals,
                       const FactorReader& read);

/// The most that `write_hamiltonian` takes on a rank.
Size rotation_bytes(const IntegralsHeader& header, const Labels& labels, const Orbitals& orbitals);

}  // namespace torcc
