#include "orbitals/labels.hpp"

#include <algorithm>
#include <cmath>

namespace torcc {
namespace {

/// Eh. What symmetry forbids moves the energy only in second order, by about its square over the orbital gap.
constexpr double fock_tolerance = 1e-5;

double forbidden_fock_norm(const IntegralsHeader& header) {
  double squares = 0;
  for (const SpinOrbitals& spin : header.spins) {
    for (Size p = 0; p < header.orbitals; ++p) {
      for (Size q = 0; q < header.orbitals; ++q) {
        if (spin.irreps[p] != spin.irreps[q]) squares += spin.fock(p, q) * spin.fock(p, q);
      }
    }
  }
  return std::sqrt(squares);
}

}  // namespace

Labels no_labels(const IntegralsHeader& header, std::string reason) {
  return {std::vector(header.spins.size(), std::vector<int>(header.orbitals)), std::move(reason)};
}

Labels labels_of(const IntegralsHeader& header, bool wanted) {
  const auto is_unlabelled = [](const SpinOrbitals& spin) { return spin.irreps.empty(); };
  const auto is_one_irrep = [](const SpinOrbitals& spin) {
    return std::ranges::count(spin.irreps, spin.irreps.front()) == std::ssize(spin.irreps);
  };
  if (!wanted) return no_labels(header, "symmetry = off");
  if (std::ranges::any_of(header.spins, is_unlabelled)) return no_labels(header, "the file has no irrep labels");
  if (std::ranges::all_of(header.spins, is_one_irrep)) return no_labels(header, "all orbitals are of one irrep");
  if (const double norm = forbidden_fock_norm(header); norm > fock_tolerance) {
    return no_labels(header,
                     fmt::format("the Fock matrix breaks the file's irrep labels by {:.1e} Eh; {:.0e} is allowed", norm,
                                 fock_tolerance));
  }
  Labels labels;
  for (const SpinOrbitals& spin : header.spins) labels.irreps.push_back(spin.irreps);
  return labels;
}

std::vector<Size> file_orbitals(const IntegralsHeader& header, const Labels& labels, int spin, bool occupied,
                                int irrep) {
  std::vector<Size> orbitals;
  for (Size p = 0; p < header.orbitals; ++p) {
    if ((header.spins[spin].occupation[p] == 1) == occupied && labels.irreps[spin][p] == irrep) orbitals.push_back(p);
  }
  return orbitals;
}

Pairs::Pairs(const std::vector<int>& irreps) {
  places_.reserve(triangle(std::ssize(irreps)));
  for (Size p = 0; p < std::ssize(irreps); ++p) {
    for (Size q = 0; q <= p; ++q) {
      std::vector<Size>& columns = columns_[irreps[p] ^ irreps[q]];
      places_.push_back(std::ssize(columns));
      columns.push_back(triangle(p) + q);
    }
  }
}

}  // namespace torcc
