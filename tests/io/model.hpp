#pragma once

#include <functional>

#include "io/integrals.hpp"
#include "io/occupation.hpp"

namespace torcc::test {

/// A seeded Hamiltonian of D2h symmetry whose Hartree-Fock determinant is known, and is not its first orbitals.
struct Model {
  Reference reference;
  Size n;
  std::array<Size, 2> electrons;
  double constant = 3.25;
  std::vector<int> irreps;
  std::vector<double> levels;
  Occupation occupation;
  std::array<Matrix, 2> h;
  std::array<std::vector<Matrix>, 2> factors;

  Model(Reference reference, Size n, Size alpha, Size beta, unsigned seed);

  [[nodiscard]] int sets() const { return reference == Reference::uhf ? 2 : 1; }
  /// (pq|rs), with the bra and the ket in those spins.
  [[nodiscard]] double integral(int bra, int ket, Size p, Size q, Size r, Size s) const;
  [[nodiscard]] double fock(int spin, Size p, Size q) const;
  [[nodiscard]] double energy() const;
  /// Visits every index quadruple.
  void for_quartets(const std::function<void(Size p, Size q, Size r, Size s)>& visit) const;
};

void expect_matches(const Integrals& integrals, const Model& model, double tolerance = 1e-9);

/// Collective. The path of a file that the root has written, in a folder that lasts until the tests end.
std::filesystem::path make_file(const std::string& name,
                                const std::function<void(const std::filesystem::path&)>& write);

/// Collective. The message with which opening the file, or reading its factors, is refused.
std::string refusal(const std::filesystem::path& path, const std::string& occupation = "",
                    std::optional<Size> memory = std::nullopt, Status status = Status::bad_input);

}  // namespace torcc::test
