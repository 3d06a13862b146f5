#pragma once

#include <array>

#include "io/integrals.hpp"
#include "kernel/cholesky.hpp"

namespace torcc {

inline constexpr int irrep_count = 8;

/// The irreps that a calculation gives to the file's orbitals.
struct Labels {
  std::vector<std::vector<int>> irreps;  ///< For each spin; all 0 without symmetry.
  std::string why_unused;                ///< Empty if symmetry is used.

  [[nodiscard]] bool used() const { return why_unused.empty(); }
};

/// The file's labels, if they are wanted and its Fock matrices obey them.
Labels labels_of(const IntegralsHeader& header, bool wanted);
Labels no_labels(const IntegralsHeader& header, std::string reason);

/// The file's occupied or virtual orbitals of one spin and irrep.
std::vector<Size> file_orbitals(const IntegralsHeader& header, const Labels& labels, int spin, bool occupied,
                                int irrep);

/// One spin's orbital pairs p >= q, sorted by the irrep of their product and otherwise in the file's order.
class Pairs {
 public:
  explicit Pairs(const std::vector<int>& irreps);

  /// The columns of the file's factors that belong to an irrep.
  [[nodiscard]] const std::vector<Size>& columns(int irrep) const { return columns_[irrep]; }
  /// A pair's place among those of its irrep.
  [[nodiscard]] Size place(Size p, Size q) const { return places_[packed(p, q)]; }

 private:
  std::array<std::vector<Size>, irrep_count> columns_;
  std::vector<Size> places_;
};

}  // namespace torcc
