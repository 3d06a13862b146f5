#pragma once

#include "io/integrals.hpp"

namespace torcc {

/// The root attribute `format` of a Hamiltonian file.
constexpr const char* hamiltonian_format = "torcc-hamiltonian";

/// Collective. The root reads and validates the header; each rank reads the factors that it asks for.
std::unique_ptr<Integrals> open_hamiltonian(const World& world, const std::filesystem::path& path);

/// Not collective. Reads the rows a few megabytes at a time.
void for_factor_batches(const Integrals& integrals, int spin, Range rows,
                        const std::function<void(Range, std::span<const double>)>& use);

/// Collective. Gives every rank the root's header.
void broadcast(const World& world, IntegralsHeader& header);

}  // namespace torcc
