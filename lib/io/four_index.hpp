#pragma once

#include <bit>
#include <cmath>

#include "io/foreign.hpp"

namespace torcc {

/// The largest error that rounding and thresholds may have left in another program's integrals.
constexpr double integral_noise = 1e-6;

/// Fills a zeroed slot. Files repeat integrals, which must then agree: false if it holds another value already.
[[nodiscard]] inline bool assign_once(double& slot, double value) {
  if (std::bit_cast<std::uint64_t>(slot) != 0) return std::abs(slot - value) <= integral_noise;
  slot = value == 0 ? -0.0 : value;  // A zero that was read differs from an empty slot by its sign.
  return true;
}

/// Status::does_not_fit unless an import may take so many bytes.
void require_memory(const std::string& file, Size bytes, Size memory);

/// (pq|rs) over real orbitals, as a packed symmetric matrix over the pairs of one set of orbitals, or of two.
class FourIndex {
 public:
  /// With its factors, it takes at most `memory` bytes.
  FourIndex(std::string file, Size orbitals, Size sets, Size memory);

  [[nodiscard]] Size sets() const { return sets_; }
  void add_beta_set();

  [[nodiscard]] Size pair(Size set, Size p, Size q) const { return set * triangle(orbitals_) + packed(p, q); }
  [[nodiscard]] double& at(Size bra, Size ket) const { return values_.as<double>()[packed(bra, ket)]; }

  /// Sets the factors and what describes them. Integrals that they cannot reproduce are bad input.
  void factorize_into(ForeignHamiltonian& hamiltonian) const;

 private:
  [[nodiscard]] Size pairs() const { return sets_ * triangle(orbitals_); }
  [[nodiscard]] Buffer allocate() const;
  [[nodiscard]] std::string name_of_pair(Size pair) const;
  void require_every_orbital() const;

  std::string file_;
  Size orbitals_, sets_, memory_;
  Buffer values_;
};

}  // namespace torcc
