#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <algorithm>
#include <random>

#include "kernel/gemm.hpp"
#include "kernel/loops.hpp"
#include "kernel/thin_gemm.hpp"

namespace torcc {
namespace {

/// Small whole numbers, so that every result is exact in either precision.
template <class Real>
std::vector<Real> random_values(std::mt19937& random, Size count) {
  std::vector<Real> values(count);
  for (Real& value : values) value = static_cast<Real>(std::uniform_int_distribution(-9, 9)(random));
  return values;
}

/// Lays the dimensions out in a random order, with gaps. Returns the elements spanned.
Size shuffle_strides(std::mt19937& random, Move& move, Size Move::Dimension::*stride) {
  std::array order{0, 1, 2, 3};
  if (random() % 3 != 0) std::ranges::shuffle(order, random);
  Size span = 1;
  for (const int n : order) {
    move.dimensions[n].*stride = span;
    span = span * move.dimensions[n].size + static_cast<Size>(random() % 4 == 0);
  }
  return span;
}

template <class From, class To>
void check_random_move(std::mt19937& random) {
  Move move{.factor = -2, .adds = random() % 2 == 0};
  for (auto& dimension : move.dimensions)
    dimension.size = 1 + static_cast<Size>(random() % (random() % 2 == 0 ? 3 : 23));
  const auto from = random_values<From>(random, shuffle_strides(random, move, &Move::Dimension::from_stride));
  auto to = random_values<To>(random, shuffle_strides(random, move, &Move::Dimension::to_stride));
  const bool zeros = !move.adds && random() % 5 == 0;

  std::vector<To> expected = to;
  for (Size n = 0; n < move.volume(); ++n) {
    Size source = 0;
    Size target = 0;
    Size rest = n;
    for (const auto& dimension : move.dimensions) {
      source += rest % dimension.size * dimension.from_stride;
      target += rest % dimension.size * dimension.to_stride;
      rest /= dimension.size;
    }
    expected[target] = (move.adds ? expected[target] : 0) + (zeros ? 0 : -2 * static_cast<To>(from[source]));
  }
  move.from = zeros ? Reals{} : Reals(from.data());
  move.to = to.data();
  apply(std::array{MoveList{move}});
  ASSERT_EQ(to, expected);
}

TEST(Move, MatchesPlainLoopsOnEveryInstructionSet) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937 random(1);
    for (int trial = 0; trial < 100; ++trial) {
      check_random_move<double, double>(random);
      check_random_move<double, float>(random);
      check_random_move<float, double>(random);
      check_random_move<float, float>(random);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Loops, SplitKeepsNearlyAllOfAnFp64) {
  const std::vector values{1. / 3, -2e-9 / 7, 0.};
  std::vector<float> high(3);
  std::vector<float> low(3);
  std::vector<double> joined(3);
  split(values.data(), high.data(), low.data(), 3);
  join(high.data(), low.data(), joined.data(), 3);
  for (int n = 0; n < 3; ++n) {
    EXPECT_EQ(high[n], static_cast<float>(values[n]));
    EXPECT_NEAR(joined[n], values[n], std::abs(values[n]) * 4e-15);
  }
}

TEST(Loops, ZeroOverAVanishingGapStaysZero) {
  std::vector values{0., 6., 3., 8.};
  divide_by_sums(values.data(), std::vector{0., 1.}, std::vector{0., 3.});
  EXPECT_THAT(values, testing::ElementsAre(0, 2, 3, 2));
}

/// The values are small integers, so any order of summation gives the same result.
template <class Real>
void check_gemm(std::mt19937& random, Size m, Size n, Size k, double beta) {
  const auto view_of = [&](const std::vector<Real>& values, Size rows, Size columns) {
    const bool transposed = random() % 2 == 0;
    return MatrixView{values.data(), transposed ? rows : columns, transposed};
  };
  const auto at = [](MatrixView matrix, Size row, Size column) { return *matrix.from(row, column).data.as<Real>(); };
  const auto a = random_values<Real>(random, m * k);
  const auto b = random_values<Real>(random, k * n);
  auto c = random_values<Real>(random, m * n);
  const MatrixView left = view_of(a, m, k);
  const MatrixView right = view_of(b, k, n);
  const MatrixView result = view_of(c, m, n);
  std::vector<double> expected;
  for (Size e = 0; e < m * n; ++e) {
    expected.push_back(beta * at(result, e / n, e % n));
    for (Size x = 0; x < k; ++x) expected.back() += 2 * at(left, e / n, x) * at(right, x, e % n);
  }
  gemm(m, n, k, 2, left, right, beta, result);
  for (Size e = 0; e < m * n; ++e) ASSERT_EQ(at(result, e / n, e % n), expected[e]) << m << ' ' << n << ' ' << k;
}

TEST(Gemm, MatchesPlainLoopsInAnyOrientationAndUnderALowCallLimit) {
  std::mt19937 random(2);
  const Size usual_limit = call_limit();
  for (int trial = 0; trial < 64; ++trial) {
    call_limit() = trial % 2 == 0 ? usual_limit : 11;
    const auto size = [&] { return static_cast<Size>(random() % 8 == 0 ? 0 : random() % 150); };
    const std::array sizes{size(), size(), size()};
    check_gemm<double>(random, sizes[0], sizes[1], sizes[2], 3);
  }
  call_limit() = usual_limit;
}

TEST(Gemm, ThinProductsMatchPlainLoops) {
  std::mt19937 random(3);
  int trial = 0;
  for (const auto [m, n, k] : std::to_array<std::array<Size, 3>>(
           {{4, 200, 96}, {17, 193, 131}, {45, 301, 1400}, {55, 4201, 97}, {70, 431, 200}, {200, 1301, 170}})) {
    ASSERT_TRUE(is_thin(m, n / 2, k));
    for (int repeat = 0; repeat < 2; ++repeat, ++trial) {
      check_gemm<float>(random, m, n, k, trial % 2);
      check_gemm<double>(random, n, m, k, trial / 2 % 2);
    }
  }
}

}  // namespace
}  // namespace torcc
