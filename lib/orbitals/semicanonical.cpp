#include "orbitals/semicanonical.hpp"

#include <algorithm>

namespace torcc {
namespace {

struct Orbital {
  double energy = 0;
  int irrep = 0;
  std::vector<double> coefficients;
};

/// One spin's occupied or virtual orbitals, by irrep and then by energy.
std::vector<Orbital> diagonalize_space(const IntegralsHeader& header, const Labels& labels, int spin, bool occupied,
                                       const Eigensolver& eigensolver) {
  std::vector<std::vector<Size>> members;
  std::vector<Eigenproblem> problems;
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    members.push_back(file_orbitals(header, labels, spin, occupied, irrep));
    problems.push_back(submatrix_problem(header.spins[spin].fock, members.back()));
  }
  const std::vector<Eigensystem> systems = eigensolver(problems);
  std::vector<Orbital> orbitals;
  for (int irrep = 0; irrep < irrep_count; ++irrep) {
    const auto& [energies, vectors] = systems[irrep];
    for (Size n = 0; n < vectors.rows; ++n) {
      orbitals.push_back({energies[n], irrep, std::vector<double>(header.orbitals)});
      for (Size m = 0; m < vectors.columns; ++m) orbitals.back().coefficients[members[irrep][m]] = vectors(n, m);
    }
  }
  return orbitals;
}

void append(OrbitalSet& set, const std::vector<Orbital>& orbitals) {
  for (const Orbital& orbital : orbitals) {
    std::ranges::copy(orbital.coefficients, &set.rotation(std::ssize(set.energies), 0));
    set.energies.push_back(orbital.energy);
    set.irreps.push_back(orbital.irrep);
  }
}

}  // namespace

Size frozen_count(const IntegralsHeader& header, const OrbitalSettings& settings) {
  if (!settings.frozen_core && !header.core_orbitals) {
    fail(Status::bad_input,
         "frozen-core = auto needs the attribute core_orbitals, which the integrals file lacks; set frozen-core to "
         "the number of core orbitals");
  }
  const Size frozen = settings.frozen_core ? *settings.frozen_core : *header.core_orbitals;
  const auto occupied = [](const SpinOrbitals& spin) { return std::ranges::count(spin.occupation, 1); };
  const Size alpha = occupied(header.spins.front());
  const Size beta = occupied(header.spins.back());
  if (frozen < 0 || frozen > std::min(alpha, beta)) {
    fail(Status::bad_input, "frozen-core = {} is impossible with {} occupied orbitals; set it between 0 and {}",
         settings.frozen_core ? std::to_string(frozen) : fmt::format("auto ({} by the file's core_orbitals)", frozen),
         header.spins.size() == 1 ? std::to_string(alpha) : fmt::format("{} alpha and {} beta", alpha, beta),
         std::min(alpha, beta));
  }
  return frozen;
}

Orbitals make_semicanonical(const IntegralsHeader& header, const Labels& labels, Size frozen,
                            const Eigensolver& eigensolver) {
  Orbitals orbitals;
  for (int spin = 0; spin < std::ssize(header.spins); ++spin) {
    std::vector<Orbital> occupied = diagonalize_space(header, labels, spin, true, eigensolver);
    std::ranges::stable_sort(occupied, {}, &Orbital::energy);
    std::ranges::stable_sort(occupied.begin() + frozen, occupied.end(), {}, &Orbital::irrep);
    OrbitalSet set{Matrix(header.orbitals, header.orbitals), {}, {}, frozen, std::ssize(occupied) - frozen};
    append(set, occupied);
    append(set, diagonalize_space(header, labels, spin, false, eigensolver));
    orbitals.spins.push_back(std::move(set));
  }
  return orbitals;
}

}  // namespace torcc
