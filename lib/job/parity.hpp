#pragma once

#include <algorithm>
#include <array>
#include <boost/dynamic_bitset.hpp>
#include <cmath>
#include <vector>

#include "core/size.hpp"

namespace torcc {

/// Evidence on the product of four orbitals' signs.
struct SignProduct {
  std::array<Size, 4> orbitals{};
  double evidence = 0;  ///< Its sign is the product's, and its size says how far to trust it.
};

/// Finds signs that agree with the strongest evidence, by Gaussian elimination modulo 2.
class ParitySolver {
 public:
  ParitySolver(Size orbitals, std::vector<SignProduct> parities);

  /// Those that stronger ones neither imply nor contradict: at most one an orbital.
  [[nodiscard]] const std::vector<SignProduct>& decisive() const { return decisive_; }
  /// +1 for orbitals whose sign is left free.
  [[nodiscard]] int sign(Size orbital) const { return !rows_[orbital].empty() && rows_[orbital][odd_] ? -1 : 1; }

 private:
  Size odd_;  ///< The bit of a row that holds its right-hand side.
  /// By pivot, which no other row contains.
  std::vector<boost::dynamic_bitset<>> rows_;
  std::vector<SignProduct> decisive_;
};

inline ParitySolver::ParitySolver(Size orbitals, std::vector<SignProduct> parities) : odd_(orbitals), rows_(orbitals) {
  std::ranges::stable_sort(parities, std::greater(),
                           [](const SignProduct& parity) { return std::abs(parity.evidence); });
  for (const SignProduct& parity : parities) {
    boost::dynamic_bitset<> row(orbitals + 1);
    row[odd_] = parity.evidence < 0;
    for (const Size orbital : parity.orbitals) {
      row.flip(orbital);
      if (!rows_[orbital].empty()) row ^= rows_[orbital];
    }
    const std::size_t pivot = row.find_first();
    if (pivot >= rows_.size()) continue;
    for (auto& other : rows_) {
      if (!other.empty() && other[pivot]) other ^= row;
    }
    rows_[pivot] = row;
    decisive_.push_back(parity);
  }
}

}  // namespace torcc
