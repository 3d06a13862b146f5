#include "kernel/winograd_gemm.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/buffer.hpp"

// Highway compiles the rest of this file once for each instruction set. Scalable vectors cannot form the arrays that
// make a register tile.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/winograd_gemm.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace torcc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A register tile is so many rows by up to so many vectors of columns.
constexpr int tile_rows = 5, most_vectors = 4;
/// Each step takes a term from each third of the depth. The first two are paired and the last is not, which keeps
/// adders and multipliers equally busy.
constexpr Size thirds = 3;
template <class Real>
constexpr Size most_steps = 1024 / sizeof(Real);
/// The copy of a stays in the third cache, and that of b in the second.
constexpr Size left_bytes = 3596 << 10, right_bytes = 500 << 10;

template <class Real>
constexpr Size lanes = hn::MaxLanes(hn::ScalableTag<Real>{});

/// Divides rows of a or columns of b by powers of two near their norms, or the sums of a and b would lose the smaller.
/// After the last step it puts the sums of their paired products, and a third further those powers times `factor`.
/// `total` completes a sum over the depth.
template <class Real, class Total>
HWY_INLINE void prepare(Real* first, Real* end, Size step, Size third, Real factor, const Total& total) {
  const hn::ScalableTag<Real> tag;
  auto squares = hn::Zero(tag);
  for (const Real* place = first; place < end; place += step) {
    const auto x = hn::Load(tag, place), y = hn::Load(tag, place + third), z = hn::Load(tag, place + 2 * third);
    squares = hn::Add(squares, hn::MulAdd(x, x, hn::MulAdd(y, y, hn::Mul(z, z))));
  }
  const auto exponent_bits = hn::Set(tag, std::numeric_limits<Real>::infinity());
  const auto power = hn::And(hn::Sqrt(total(squares)), exponent_bits);
  const auto inverse = hn::IfThenZeroElse(hn::Eq(power, hn::Zero(tag)), hn::Div(hn::Set(tag, 1), power));
  const auto scale = [&](Real* place) HWY_ATTR {
    const auto scaled = hn::Mul(hn::Load(tag, place), inverse);
    hn::Store(scaled, tag, place);
    return scaled;
  };
  auto paired = hn::Zero(tag);
  for (Real* place = first; place < end; place += step) {
    paired = hn::MulAdd(scale(place), scale(place + third), paired);
    scale(place + 2 * third);
  }
  hn::Store(total(paired), tag, end);
  hn::Store(hn::Mul(power, hn::Set(tag, factor)), tag, end + third);
}

/// A copy of some rows of a, each contiguous.
template <class Real>
struct Left {
  static constexpr Size third = most_steps<Real> + lanes<Real>, row = thirds * third;
  static constexpr Size most_rows = left_bytes / Size{sizeof(Real)} / row / tile_rows * tile_rows;
  Real* values;

  void fill(MatrixView a, Size m, Size k, Real alpha) const {
    const hn::ScalableTag<Real> tag;
    const Size steps = ceil_div(k, thirds), length = round_up(steps, lanes<Real>);
    in_pieces(m, 64, [&](Range rows) HWY_ATTR {
      for (Size n = 0; n < thirds; ++n) {
        const Range depth = share(k, thirds, n);
        Real* to = values + rows.begin * row + n * third;
        apply(matrix_copy(rows.size(), depth.size(), a.from(rows.begin, depth.begin), {to, row}));
        apply(matrix_copy(rows.size(), length - depth.size(), {}, {to + depth.size(), row}));
      }
      for (Real* first = values + rows.begin * row; first < values + rows.end * row; first += row) {
        prepare(first, first + length, lanes<Real>, third, alpha,
                [&](auto sums) HWY_ATTR { return hn::SumOfLanes(tag, sums); });
        // The tiles end with the last term, and not with its vector.
        first[steps] = first[length];
        first[steps + third] = first[length + third];
      }
    });
  }
};

/// A copy of some columns of b, in strips as wide as a tile.
template <class Real>
struct Right {
  static constexpr Size width = most_vectors * lanes<Real>, step = thirds * width;
  Real* values;
  Size steps;

  [[nodiscard]] Size most_columns() const { return right_bytes / Size{sizeof(Real)} / ((steps + 1) * step) * width; }
  [[nodiscard]] Real* strip(Size column) const { return values + column * thirds * (steps + 1); }

  void fill(MatrixView b, Size k, Size n) const {
    in_pieces(n, width, [&](Range columns) HWY_ATTR {
      Real *first = strip(columns.begin), *end = first + steps * step;
      std::fill(columns.size() < width ? first : end - step, end, 0);
      for (Size third = 0; third < thirds; ++third) {
        const Range depth = share(k, thirds, third);
        apply(matrix_copy(depth.size(), columns.size(), b.from(depth.begin, columns.begin),
                          {first + third * width, step}));
      }
      for (Size lane = 0; lane < columns.size(); lane += lanes<Real>) {
        prepare(first + lane, end + lane, step, width, Real{1}, [](auto sums) HWY_ATTR { return sums; });
      }
    });
  }
};

/// Each step fetches a vector from `ahead` on, for later tiles.
template <class Real, int vectors>
HWY_NOINLINE void multiply_tile(const Real* a, const Real* b, Size steps, bool adds, Real* c, Size stride,
                                const Real* ahead) {
  const hn::ScalableTag<Real> tag;
  const auto left = [&](int third, int n)
                        HWY_ATTR { return hn::Set(tag, a[n / vectors * Left<Real>::row + third * Left<Real>::third]); };
  const auto right = [&](int third, int n)
                         HWY_ATTR { return hn::Load(tag, b + third * Right<Real>::width + n % vectors * lanes<Real>); };
  const auto place = [&](int n) { return c + n / vectors * stride + n % vectors * lanes<Real>; };
  hn::Vec<decltype(tag)> sums[tile_rows * vectors];
#pragma GCC unroll 32
  for (int n = 0; n < tile_rows * vectors; ++n) {
    sums[n] = hn::Zero(tag);
    __builtin_prefetch(place(n) + lanes<Real> - 1, 1, 2);
  }
  for (const Real* end = a + steps; a < end; ++a, b += Right<Real>::step, ahead += lanes<Real>) {
    __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 32
    for (int n = 0; n < tile_rows * vectors; ++n) {
      sums[n] = hn::MulAdd(hn::Add(left(0, n), right(1, n)), hn::Add(left(1, n), right(0, n)), sums[n]);
    }
#pragma GCC unroll 32
    for (int n = 0; n < tile_rows * vectors; ++n) sums[n] = hn::MulAdd(left(2, n), right(2, n), sums[n]);
  }
#pragma GCC unroll 32
  for (int n = 0; n < tile_rows * vectors; ++n) {
    const auto scaled = hn::Mul(hn::Sub(sums[n], hn::Add(left(0, n), right(0, n))), left(1, n));
    hn::StoreU(hn::MulAdd(scaled, right(1, n), adds ? hn::LoadU(tag, place(n)) : hn::Zero(tag)), tag, place(n));
  }
}

template <class Real>
void multiply_block(const Left<Real>& a, const Right<Real>& b, Size m, Size n, bool adds, MatrixView c) {
  constexpr std::array tiles{multiply_tile<Real, 1>, multiply_tile<Real, 2>, multiply_tile<Real, 3>,
                             multiply_tile<Real, most_vectors>};
  constexpr Size width = Right<Real>::width;
  in_pieces(m, tile_rows, [&](Range rows) {
    const Real* left = a.values + rows.begin * Left<Real>::row;
    in_pieces(n, width, [&](Range columns) {
      const Real* ahead = left + tile_rows * Left<Real>::row + columns.begin / most_vectors * b.steps;
      const auto tile = tiles[(columns.size() - 1) / lanes<Real>];
      Real* to = c.data.as<Real>() + rows.begin * c.stride + columns.begin;
      if (rows.size() == tile_rows && columns.size() % lanes<Real> == 0) {
        return tile(left, b.strip(columns.begin), b.steps, adds, to, c.stride, ahead);
      }
      Real edge[tile_rows][width];
      tile(left, b.strip(columns.begin), b.steps, false, edge[0], width, ahead);
      for (Size row = 0; row < rows.size(); ++row, to += c.stride) {
        for (Size column = 0; column < columns.size(); ++column) {
          to[column] = (adds ? to[column] : 0) + edge[row][column];
        }
      }
    });
  });
}

/// The length of the fewest equal pieces of at most `limit`, which is a multiple of `unit`.
Size even_piece(Size total, Size limit, Size unit) { return round_up(ceil_div(total, ceil_div(total, limit)), unit); }

template <class Real>
void multiply(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, bool adds, MatrixView c,
              std::byte* buffer) {
  in_pieces(k, even_piece(k, thirds * most_steps<Real>, thirds), [&](Range depth) HWY_ATTR {
    const Right<Real> right{reinterpret_cast<Real*>(buffer), ceil_div(depth.size(), thirds)};
    const Left<Real> left{reinterpret_cast<Real*>(buffer + right_bytes)};
    in_pieces(m, even_piece(m, left.most_rows, tile_rows), [&](Range rows) HWY_ATTR {
      left.fill(a.from(rows.begin, depth.begin), rows.size(), depth.size(), static_cast<Real>(alpha));
      in_pieces(n, even_piece(n, right.most_columns(), right.width), [&](Range columns) HWY_ATTR {
        right.fill(b.from(depth.begin, columns.begin), depth.size(), columns.size());
        multiply_block(left, right, rows.size(), columns.size(), adds || depth.begin > 0,
                       c.from(rows.begin, columns.begin));
      });
    });
  });
}

}  // namespace

void multiply_winograd(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, bool adds, MatrixView c) {
  thread_local const Buffer buffer(left_bytes + right_bytes);
  (c.data.precision == Precision::fp32 ? multiply<float> : multiply<double>)(m, n, k, alpha, a, b, adds, c,
                                                                             buffer.data());
}

}  // namespace torcc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace torcc {

HWY_EXPORT(multiply_winograd);

bool has_idle_adders() {
#if HWY_ARCH_X86
  // AMD's cores from Zen 5 on. On Intel's, additions take the place of multiply-adds.
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect");
#else
  return false;
#endif
}

bool repays_winograd(Size m, Size n, Size k) { return has_idle_adders() && m > 200 && n > 200 && k >= 32; }

void winograd_gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, bool adds, MatrixView c) {
  HWY_DYNAMIC_DISPATCH(multiply_winograd)(m, n, k, alpha, a, b, adds, c);
}

}  // namespace torcc
#endif
