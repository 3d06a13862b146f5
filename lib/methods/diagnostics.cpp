#include "methods/diagnostics.hpp"

#include <cmath>
#include <numeric>

#include "core/matrix.hpp"

namespace torcc {
namespace {

constexpr int listed_amplitudes = 5;

double squared_norm(const Matrix& matrix) {
  return std::inner_product(matrix.values.begin(), matrix.values.end(), matrix.values.begin(), 0.0);
}

/// M M^T / divisor
Matrix gram(const Matrix& matrix, double divisor) {
  Matrix product(matrix.rows, matrix.rows);
  const auto row = [&](Size n) { return matrix.values.begin() + n * matrix.columns; };
  for (Size m = 0; m < matrix.rows; ++m) {
    for (Size n = 0; n <= m; ++n)
      product(m, n) = product(n, m) = std::inner_product(row(m), row(m + 1), row(n), 0.0) / divisor;
  }
  return product;
}

/// By repeated squaring: the 2^n-th root of the norm of the 2^n-th power, whatever the degeneracy.
double greatest_singular_value(Matrix matrix) {
  double logarithm = 0;
  for (int squarings = 0; squarings < 24; ++squarings) {
    const double norm = squared_norm(matrix);
    if (norm == 0) return 0;
    logarithm += std::ldexp(std::log(norm), -1 - squarings);
    matrix = gram(matrix, norm);
  }
  return std::exp(logarithm);
}

}  // namespace

Diagnostics diagnose(Engine& engine, const Spaces& spaces, const Amplitudes& amplitudes) {
  Matrix singles(spaces.occupied.size(), spaces.virtuals.size());
  engine.read(amplitudes.singles, whole(amplitudes.singles), singles.values);
  engine.synchronize();
  // Twice the occupied orbitals for closed shells; in spin orbitals each of their amplitudes also stands twice.
  const auto twice_occupied = static_cast<double>(2 * singles.rows);
  return {singles.rows > 0 ? std::sqrt(squared_norm(singles) / twice_occupied) : 0, greatest_singular_value(singles),
          engine.largest(amplitudes.singles, listed_amplitudes), engine.largest(amplitudes.doubles, listed_amplitudes)};
}

}  // namespace torcc
