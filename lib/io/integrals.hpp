#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comm/world.hpp"
#include "core/log.hpp"
#include "core/matrix.hpp"

namespace torcc {

/// Input that claims more is refused before anything is allocated.
constexpr Size most_orbitals = 10'000, most_four_index_orbitals = 500, most_auxiliary = 1'000'000;

enum class Reference { rhf, uhf, rohf };

/// "rhf", "uhf" or "rohf".
const char* name_of(Reference reference);

/// One spin's orbitals, in the file's order.
struct SpinOrbitals {
  Matrix fock;
  std::vector<int> occupation;  ///< 1 or 0.
  std::vector<int> irreps;      ///< 0 to 7, unverified; empty if the file has none.
};

/// Everything in a Hamiltonian but its factors. It has been validated, and is the same on all ranks.
struct IntegralsHeader {
  Reference reference = Reference::rhf;
  double reference_energy = 0;
  std::string approximation;
  std::string origin;  ///< For the log: how an imported file's determinant was found. Otherwise empty.
  /// Of an imported file's integrals. Its factors and Fock matrices depend on rounding, so they cannot identify it.
  std::optional<std::uint64_t> source_hash;
  std::optional<int> core_orbitals;
  Size orbitals = 0, auxiliary = 0;
  std::vector<SpinOrbitals> spins;  ///< Alpha, then beta unless the reference is RHF.
};

/// A Hamiltonian from any kind of file.
class Integrals {
 public:
  Integrals() = default;
  Integrals(const Integrals&) = delete;
  Integrals& operator=(const Integrals&) = delete;
  virtual ~Integrals() = default;

  [[nodiscard]] virtual const IntegralsHeader& header() const = 0;
  /// Not collective, so call it inside World::agree. Reads B[Q, p(p+1)/2 + q] for Q in `rows`. Unreadable or
  /// non-finite values are bad input.
  virtual void read_factors(int spin, Range rows, std::span<double> values) const = 0;
  /// What it keeps in memory on this rank.
  [[nodiscard]] virtual Size resident_bytes() const = 0;
};

enum class FileKind { hamiltonian, fcidump, trexio, checkpoint };
/// The `format` attribute that marks a checkpoint.
inline constexpr const char* checkpoint_format = "torcc-checkpoint";

/// Not collective. Goes by the content, not the name. A file of no known kind, or no file, is bad input.
FileKind kind_of_file(const std::filesystem::path& path);

/// Collective, as is destroying the result. Opens a Hamiltonian file, reading no large array, or imports an FCIDUMP or
/// TREXIO file. `occupation` is the job key's text, or empty. An import takes at most `memory` bytes on the root, or
/// by default what its node has.
std::unique_ptr<Integrals> open_integrals(const World& world, const std::filesystem::path& path,
                                          const std::string& occupation, std::optional<Size> memory = std::nullopt);

/// Collective. Writes a Hamiltonian file, atomically. It replaces no other kind of file.
void write_hamiltonian(const World& world, const Integrals& integrals, const std::filesystem::path& path);

/// Collective. Describes the Hamiltonian in the log, and verifies every factor.
void inspect_integrals(const World& world, const Integrals& integrals, const Log& log);

}  // namespace torcc
