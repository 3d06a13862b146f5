#pragma once

#include <filesystem>

#include "core/log.hpp"
#include "job/progress.hpp"
#include "job/stored_amplitudes.hpp"

namespace torcc {

/// Collective. Replaces the MP2 amplitudes in `live` by those of another job's checkpoint, turned into this job's
/// orbitals, and returns the norm of that job's first step from MP2. If it cannot, it logs why, leaves the amplitudes
/// and returns nothing. It enters a stage of its own.
std::optional<double> apply_guess(const World& world, const Log& log, const std::filesystem::path& path,
                                  const Hamiltonian& hamiltonian, const Orbitals& orbitals, const LiveAmplitudes& live);

}  // namespace torcc
