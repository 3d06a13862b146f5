#pragma once

#include <functional>

#include "io/foreign.hpp"
#include "io/integrals.hpp"

namespace torcc {

/// Takes the given determinant, or finds the Hartree-Fock one, and builds its Fock matrices and energy.
IntegralsHeader make_header(const ForeignHamiltonian& hamiltonian, const std::optional<OrbitalLists>& occupied);

/// Collective. Only the root calls `read`; afterwards each rank keeps its share of the factors.
std::unique_ptr<Integrals> import_on_root(const World& world, const std::optional<OrbitalLists>& occupied,
                                          const std::function<ForeignHamiltonian()>& read);

}  // namespace torcc
