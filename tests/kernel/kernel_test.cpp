#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "kernel/gemm.hpp"
#include "kernel/loops.hpp"
#include "kernel/thin_gemm.hpp"
#include "kernel/winograd_gemm.hpp"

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

void on_every_instruction_set(void (*check)(std::mt19937&)) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937 random(1);
    check(random);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Move, MatchesPlainLoopsOnEveryInstructionSet) {
  on_every_instruction_set([](std::mt19937& random) {
    for (int trial = 0; trial < 100; ++trial) {
      check_random_move<double, double>(random);
      check_random_move<double, float>(random);
      check_random_move<float, double>(random);
      check_random_move<float, float>(random);
    }
  });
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

template <class Real>
MatrixView in_either_order(std::mt19937& random, const std::vector<Real>& values, Size rows, Size columns) {
  const bool transposed = random() % 2 == 0;
  return {values.data(), transposed ? rows : columns, transposed};
}

template <class Real>
Real& element(MatrixView matrix, Size row, Size column) {
  return *matrix.from(row, column).data.as<Real>();
}

/// The values are small integers, so any order of summation gives the same result.
template <class Real>
void check_gemm(std::mt19937& random, Size m, Size n, Size k, double beta) {
  const auto at = element<Real>;
  const auto a = random_values<Real>(random, m * k);
  const auto b = random_values<Real>(random, k * n);
  auto c = random_values<Real>(random, m * n);
  const MatrixView left = in_either_order(random, a, m, k);
  const MatrixView right = in_either_order(random, b, k, n);
  const MatrixView result = in_either_order(random, c, m, n);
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

TEST(Gemm, LargeProductsMatchPlainLoops) {
  std::mt19937 random(4);
  for (const double beta : {0, 1, 3}) {
    check_gemm<float>(random, 431, 417, 64, beta);
    check_gemm<double>(random, 409, 450, 41, beta);
  }
}

/// Rows and columns differ in size by up to 1e24, and some vanish. The result has a margin, which must stay as it is.
template <class Real>
void check_winograd(std::mt19937& random, Size m, Size n, Size k) {
  const auto at = element<Real>;
  const auto fill = [&](MatrixView matrix, Size lines) {
    std::vector<double> norms(lines);
    for (Size line = 0; line < lines; ++line) {
      const double size = random() % 9 == 0 ? 0 : std::pow(10, std::uniform_real_distribution(-12., 12.)(random));
      for (Size x = 0; x < k; ++x) {
        at(matrix, line, x) = static_cast<Real>(size * std::uniform_real_distribution(-0.5, 1.)(random));
        norms[line] = std::hypot(norms[line], at(matrix, line, x));
      }
    }
    return norms;
  };
  std::vector<Real> a(m * k), b(k * n);
  const MatrixView left = in_either_order(random, a, m, k), right = in_either_order(random, b, k, n);
  const std::vector<double> row_norms = fill(left, m), column_norms = fill(right.transpose(), n);
  std::vector<Real> c((m + 1) * (n + 1), NAN);
  const MatrixView result{c.data(), n + 1};
  winograd_gemm(m, n, k, 3, left, right, false, result);
  winograd_gemm(m, n, k, -2, left, right, true, result);
  ASSERT_EQ(std::ranges::count_if(c, [](Real value) { return std::isnan(value); }), m + n + 1);
  const double tolerance = (20 + 2 * std::sqrt(k)) * std::numeric_limits<Real>::epsilon();
  for (Size e = 0; e < m * n; ++e) {
    long double expected = 0;
    for (Size x = 0; x < k; ++x) expected += static_cast<long double>(at(left, e / n, x)) * at(right, x, e % n);
    ASSERT_NEAR(at(result, e / n, e % n), expected, tolerance * row_norms[e / n] * column_norms[e % n])
        << m << ' ' << n << ' ' << k;
  }
}

TEST(Gemm, WinogradErrsOnlyByTheNormsOfARowAndAColumn) {
  on_every_instruction_set([](std::mt19937& random) {
    const auto size = [&](Size most) { return 1 + static_cast<Size>(random() % most); };
    // The first three are cut along one side each.
    std::vector<std::array<Size, 3>> sides{{2500, 7, 20}, {6, 900, 380}, {11, 70, 1601}, {1, 1, 1}, {5, 64, 2}};
    while (sides.size() < 25) sides.push_back({size(70), size(140), size(60)});
    for (const auto [m, n, k] : sides) {
      check_winograd<float>(random, m, n, k);
      check_winograd<double>(random, m, n, k);
    }
  });
}

TEST(Gemm, WinogradPassesOnWhatIsNotFinite) {
  for (const float bad : {NAN, INFINITY}) {
    const std::vector<float> a{1, bad, 2, 1, 2, 3}, b{1, 1, 1};
    std::vector<float> c(2);
    winograd_gemm(2, 1, 3, 1, {a.data(), 3}, {b.data(), 1}, false, {c.data(), 1});
    EXPECT_FALSE(std::isfinite(c[0]));
    EXPECT_EQ(c[1], 6);
  }
}

}  // namespace
}  // namespace torcc
