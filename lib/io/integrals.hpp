#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comm/world.hpp"
#include "core/matrix.hpp"

namespace torcc {

enum class Reference { rhf, uhf, rohf };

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

/// Collective. Opens a Hamiltonian file, reading no large array, or imports an FCIDUMP or TREXIO file. `occupation`
/// is the job key's text, or empty.
std::unique_ptr<Integrals> open_integrals(const World& world, const std::filesystem::path& path,
                                          const std::string& occupation);

}  // namespace torcc
