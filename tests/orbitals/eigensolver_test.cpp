#include "engine/eigensolver.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "random_integrals.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

/// Has the given eigenvalues.
Matrix with_spectrum(const std::vector<double>& values, Random& random) {
  const Size order = std::ssize(values);
  Matrix diagonal(order, order);
  for (Size n = 0; n < order; ++n) diagonal(n, n) = values[n];
  return rotated(diagonal, random.orthogonal(order));
}

void expect_solution(const Matrix& matrix, const Eigensystem& system, const std::vector<double>& values) {
  ASSERT_EQ(system.values.size(), values.size());
  ASSERT_EQ(system.vectors.rows, std::ssize(values));
  ASSERT_EQ(system.vectors.columns, matrix.rows);
  Matrix diagonal(system.vectors.rows, system.vectors.rows);
  for (Size n = 0; n < diagonal.rows; ++n) diagonal(n, n) = values[n];
  EXPECT_LT(distance(system.values, values), 1e-11);
  EXPECT_LT(distance(rotated(matrix, system.vectors).values, diagonal.values), 1e-11);
  EXPECT_LT(distance(rotated(identity(matrix.rows), system.vectors).values, identity(diagonal.rows).values), 1e-11);
  expect_same_on_all_ranks(system.values);
  expect_same_on_all_ranks(system.vectors.values);
}

class EigensolverTest : public testing::TestWithParam<Size> {
  ScopedValue least_distributed_{least_distributed_order(), GetParam()};
};

// The small orders are those for which pdsyevd asks for too little workspace.
TEST_P(EigensolverTest, FindsAKnownSpectrum) {
  Random random(1);
  std::vector<std::vector<double>> spectra;
  std::vector<Matrix> matrices;
  std::vector<Size> orders{0, 1, 2, 5, 13};
  // ScaLAPACK's ranks spin while they wait, which is slow where they outnumber the cores.
  if (world().size() <= 2) orders.insert(orders.end(), {3, 4, 8, 20, 63, 64, 65, 130});
  for (const Size order : orders) {
    std::vector<double>& values = spectra.emplace_back(order);
    std::ranges::generate(values, std::ref(random));
    std::ranges::sort(values);
    matrices.push_back(with_spectrum(values, random));
  }
  std::vector<Eigenproblem> problems(matrices.size());
  std::ranges::transform(matrices, problems.begin(), matrix_problem);
  const std::vector<Eigensystem> systems = diagonalize(world(), problems);
  for (std::size_t n = 0; n < systems.size(); ++n) expect_solution(matrices[n], systems[n], spectra[n]);
}

TEST_P(EigensolverTest, KeepsTheWantedVectorsOfADegenerateMatrixOfLowRank) {
  Random random(2);
  const std::vector<double> wanted{1, 1, 1, 2, 2, 5};
  std::vector<double> values(14 - wanted.size());
  values.insert(values.end(), wanted.begin(), wanted.end());
  const Matrix matrix = with_spectrum(values, random);
  Eigenproblem problem = matrix_problem(matrix);
  problem.unwanted = [](const std::vector<double>& all) { return std::ranges::lower_bound(all, 0.5) - all.begin(); };
  expect_solution(matrix, diagonalize(world(), {problem}).front(), wanted);
}

INSTANTIATE_TEST_SUITE_P(LeastDistributedOrder, EigensolverTest, testing::Values(1, 14));

}  // namespace
}  // namespace torcc::test
