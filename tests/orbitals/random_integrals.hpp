#pragma once

#include <random>
#include <utility>

#include "io/integrals.hpp"

namespace torcc::test {

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  /// Between -1 and 1.
  double operator()() { return std::uniform_real_distribution(-1.0, 1.0)(engine_); }
  int below(int end) { return static_cast<int>(engine_() % end); }
  Matrix orthogonal(Size order);

 private:
  std::mt19937 engine_;
};

/// Sets a variable until the end of the scope.
class ScopedValue {
 public:
  ScopedValue(Size& variable, Size value) : variable_(variable), before_(std::exchange(variable, value)) {}
  ~ScopedValue() { variable_ = before_; }

 private:
  Size& variable_;
  Size before_;
};

Matrix identity(Size order);
/// rotation * matrix * rotation^T
Matrix rotated(const Matrix& matrix, const Matrix& rotation);
/// The greatest difference of two equally long lists.
double distance(const std::vector<double>& left, const std::vector<double>& right);
void expect_same_on_all_ranks(const std::vector<double>& values);

struct Recipe {
  Size orbitals = 0, auxiliary = 0;
  std::vector<int> occupied;  ///< One count for a closed shell, else two.
  int irreps = 1;             ///< 1 for no labels, or 2, 4 or 8.
  bool mixed = true;          ///< Whether each auxiliary function mixes all irreps.
};

/// A Hamiltonian in memory. Its orbitals are in no order and far from canonical.
class RandomIntegrals final : public Integrals {
 public:
  RandomIntegrals(const Recipe& recipe, unsigned seed);

  [[nodiscard]] const IntegralsHeader& header() const override { return contents; }
  void read_factors(int spin, Range rows, std::span<double> values) const override;
  [[nodiscard]] Size resident_bytes() const override { return 0; }

  IntegralsHeader contents;
  std::vector<std::vector<Matrix>> factors;  ///< [spin][Q](p, q)
  Size unreadable_row = -1;
  mutable Size rows_read = 0;
};

}  // namespace torcc::test
