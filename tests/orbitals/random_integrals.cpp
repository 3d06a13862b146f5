#include "random_integrals.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "support/world.hpp"

namespace torcc::test {
namespace {

/// A symmetric matrix whose elements lie between orbitals with the given product of irreps.
Matrix symmetric_matrix(const std::vector<int>& irreps, int product, double scale, Random& random) {
  Matrix matrix(std::ssize(irreps), std::ssize(irreps));
  for (Size p = 0; p < matrix.rows; ++p) {
    for (Size q = 0; q <= p; ++q) {
      if ((irreps[p] ^ irreps[q]) == product) matrix(p, q) = matrix(q, p) = scale * random();
    }
  }
  return matrix;
}

SpinOrbitals random_orbitals(const Recipe& recipe, int occupied, Random& random) {
  SpinOrbitals orbitals{{}, std::vector<int>(recipe.orbitals), std::vector<int>(recipe.orbitals)};
  for (Size p = 0; p < recipe.orbitals; ++p) {
    orbitals.irreps[p] = random.below(recipe.irreps);
    orbitals.occupation[p] = p < occupied ? 1 : 0;
    std::swap(orbitals.occupation[p], orbitals.occupation[random.below(static_cast<int>(p) + 1)]);
  }
  orbitals.fock = symmetric_matrix(orbitals.irreps, 0, 0.1, random);
  for (Size p = 0; p < recipe.orbitals; ++p) orbitals.fock(p, p) = random() + (orbitals.occupation[p] == 1 ? -3 : 3);
  return orbitals;
}

}  // namespace

Matrix Random::orthogonal(Size order) {
  Matrix matrix = identity(order);
  for (Size p = 0; p < order; ++p) {
    for (Size q = 0; q < p; ++q) {
      const double angle = 3 * (*this)();
      const double cosine = std::cos(angle);
      const double sine = std::sin(angle);
      for (Size n = 0; n < order; ++n) {
        const double upper = std::exchange(matrix(p, n), cosine * matrix(p, n) + sine * matrix(q, n));
        matrix(q, n) = cosine * matrix(q, n) - sine * upper;
      }
    }
  }
  return matrix;
}

Matrix identity(Size order) {
  Matrix matrix(order, order);
  for (Size n = 0; n < order; ++n) matrix(n, n) = 1;
  return matrix;
}

Matrix rotated(const Matrix& matrix, const Matrix& rotation) {
  const auto times_transpose = [](const Matrix& left, const Matrix& right) {
    Matrix product(left.rows, right.rows);
    for (Size p = 0; p < left.rows; ++p) {
      for (Size q = 0; q < right.rows; ++q) {
        for (Size n = 0; n < left.columns; ++n) product(p, q) += left(p, n) * right(q, n);
      }
    }
    return product;
  };
  return times_transpose(rotation, times_transpose(rotation, matrix));
}

double distance(const std::vector<double>& left, const std::vector<double>& right) {
  if (left.size() != right.size()) return INFINITY;
  double greatest = 0;
  for (std::size_t n = 0; n < left.size(); ++n) {
    const double difference = std::abs(left[n] - right[n]);
    greatest = std::isnan(difference) ? INFINITY : std::max(greatest, difference);
  }
  return greatest;
}

void expect_same_on_all_ranks(const std::vector<double>& values) {
  std::vector<double> roots = values;
  world().broadcast(roots);
  EXPECT_TRUE(values == roots);
}

RandomIntegrals::RandomIntegrals(const Recipe& recipe, unsigned seed) {
  Random random(seed);
  contents.reference = recipe.occupied.size() == 1 ? Reference::rhf : Reference::uhf;
  contents.orbitals = recipe.orbitals;
  contents.auxiliary = recipe.auxiliary;
  const Matrix mixing = recipe.mixed ? random.orthogonal(recipe.auxiliary) : identity(recipe.auxiliary);
  for (const int occupied : recipe.occupied) {
    SpinOrbitals& orbitals = contents.spins.emplace_back(random_orbitals(recipe, occupied, random));
    std::vector<Matrix>& mixed = factors.emplace_back(recipe.auxiliary, Matrix(recipe.orbitals, recipe.orbitals));
    for (Size R = 0; R < recipe.auxiliary; ++R) {
      const Matrix pure = symmetric_matrix(orbitals.irreps, static_cast<int>(R % recipe.irreps), 0.2, random);
      for (Size Q = 0; Q < recipe.auxiliary; ++Q) {
        for (std::size_t n = 0; n < pure.values.size(); ++n) mixed[Q].values[n] += mixing(Q, R) * pure.values[n];
      }
    }
    if (recipe.irreps == 1) orbitals.irreps.clear();
  }
}

void RandomIntegrals::read_factors(int spin, Range rows, std::span<double> values) const {
  ASSERT_EQ(std::ssize(values), rows.size() * triangle(contents.orbitals));
  rows_read += rows.size();
  auto value = values.begin();
  for (Size Q = rows.begin; Q < rows.end; ++Q) {
    if (Q == unreadable_row) fail(Status::bad_input, "row {} is unreadable", Q);
    for (Size p = 0; p < contents.orbitals; ++p) {
      for (Size q = 0; q <= p; ++q) *value++ = factors[spin][Q](p, q);
    }
  }
}

}  // namespace torcc::test
