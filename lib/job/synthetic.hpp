#pragma once

#include <cstdint>
#include <memory>

#include "io/integrals.hpp"

namespace torcc {

class Device;

/// A closed-shell Hamiltonian without symmetry whose factors are drawn from a seed, alike on any layout and device.
/// CCSD converges on it at any size. `device` may be null.
std::unique_ptr<Integrals> synthetic_integrals(Size occupied, Size virtuals, Size auxiliary, std::uint64_t seed,
                                               std::shared_ptr<Device> device);

}  // namespace torcc
