#pragma once

#include <optional>

#include "core/buffer.hpp"

namespace torcc {

/// The place of element (p, q), or of (q, p), in a symmetric matrix whose lower triangle is packed by rows.
constexpr Size packed(Size p, Size q) { return p >= q ? triangle(p) + q : triangle(q) + p; }

/// The rows of L, in A = L^T L.
struct CholeskyVectors {
  Size count = 0, length = 0;
  Buffer values;

  [[nodiscard]] double* row(Size vector) const { return values.as<double>() + vector * length; }
};

/// The pivoted Cholesky decomposition of a packed matrix, until no diagonal element of A - L^T L is above `tolerance`
/// or above the noise that negative ones reveal. Nothing if that takes more than `most_vectors`.
std::optional<CholeskyVectors> pivoted_cholesky(const double* matrix, Size size, double tolerance, Size most_vectors);

struct Remainder {
  double magnitude = 0;
  Size row = 0, column = 0;
};

/// The largest element of A - L^T L, if one is above `negligible`. A small diagonal does not rule that out unless A is
/// positive semidefinite. Rows are screened with random vectors, which miss such an element once in 10^16.
std::optional<Remainder> largest_remainder(const double* matrix, const CholeskyVectors& vectors, double negligible);

}  // namespace torcc
