#include "kernel/thin_gemm.hpp"

#include <algorithm>
#include <cstring>

#include "core/buffer.hpp"
#include "kernel/move.hpp"

// Highway compiles the rest of this file once for each instruction set. Scalable vectors cannot form the arrays that
// make a register tile.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/thin_gemm.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace torcc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A register tile is so many columns by up to so many vectors of rows.
constexpr int tile_columns = 6;
constexpr int most_vectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL || HWY_ARCH_ARM_A64 ? 4 : 2;
/// The copies of a and of c share the second cache.
constexpr Size buffer_bytes = Size{1} << 18;

/// Some columns of b, over a part of the depth.
template <class Real>
struct Strip {
  const Real* columns[tile_columns];
  Size depth = 0, depth_stride = 0;
  /// Step k fetches ahead[(k % 8) * fine + (k - k % 8) * coarse], which covers a later strip in either layout.
  const Real* ahead = nullptr;
  Size fine = 0, coarse = 0;
};

/// In `a` and `c`, each depth and each column has `height` rows.
template <class Real, int vectors>
HWY_NOINLINE void add_tile(const Real* a, const Strip<Real>& strip, Real* c, Size height) {
  const hn::ScalableTag<Real> tag;
  constexpr Size lanes = hn::MaxLanes(tag);
  hn::Vec<decltype(tag)> sums[tile_columns][vectors];
#pragma GCC unroll 24
  for (int n = 0; n < tile_columns * vectors; ++n) sums[n / vectors][n % vectors] = hn::Zero(tag);
  for (Size k = 0, place = 0; k < strip.depth; ++k, place += strip.depth_stride, a += height) {
    __builtin_prefetch(strip.ahead + (k & 7) * strip.fine + (k & ~7) * strip.coarse, 0, 2);
    hn::Vec<decltype(tag)> rows[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) rows[v] = hn::Load(tag, a + v * lanes);
#pragma GCC unroll 6
    for (int column = 0; column < tile_columns; ++column) {
      const auto scalar = hn::Set(tag, strip.columns[column][place]);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) sums[column][v] = hn::MulAdd(scalar, rows[v], sums[column][v]);
    }
  }
#pragma GCC unroll 24
  for (int n = 0; n < tile_columns * vectors; ++n) {
    Real* place = c + n / vectors * height + n % vectors * lanes;
    hn::Store(hn::Add(sums[n / vectors][n % vectors], hn::Load(tag, place)), tag, place);
  }
}

/// c += a b for the copies of a and c.
template <class Real>
void add_block(const Real* a, MatrixView b, Real* c, Size height, Size n, Size k) {
  constexpr Size lanes = hn::MaxLanes(hn::ScalableTag<Real>{});
  constexpr std::array tiles{add_tile<Real, 1>, add_tile<Real, 2>, add_tile<Real, std::min(3, most_vectors)>,
                             add_tile<Real, most_vectors>};
  const Size vectors = height / lanes, parts = ceil_div(vectors, most_vectors);
  // A row-major b is swept in bands of few rows, whose cache lines last until all of their columns are used.
  const Size band = b.transposed ? k : 64;
  for (Size top = 0; top < k; top += band) {
    for (Size left = 0; left < n; left += tile_columns) {
      Strip<Real> strip{.depth = std::min(band, k - top), .depth_stride = b.row_stride()};
      for (Size column = 0; column < tile_columns; ++column) {
        strip.columns[column] = b.from(top, std::min(left + column, n - 1)).data.as<Real>();
      }
      strip.ahead = strip.columns[0] + (b.transposed ? tile_columns * b.stride : 256 / Size{sizeof(Real)});
      strip.fine = b.stride;
      strip.coarse = b.row_stride();
      for (Size part = 0, first = 0; part < parts; ++part) {
        const Size count = (vectors + part) / parts;
        tiles[count - 1](a + top * height + first * lanes, strip, c + left * height + first * lanes, height);
        first += count;
      }
    }
  }
}

Move copy_of(Size rows, Size columns, MatrixView from, MatrixView to, double factor, bool adds) {
  Move move = matrix_copy(rows, columns, from, to);
  move.factor = factor;
  move.adds = adds;
  return move;
}

template <class Real>
void multiply(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, bool adds, MatrixView c,
              std::byte* buffer) {
  const Size height = round_up(m, hn::MaxLanes(hn::ScalableTag<Real>{}));
  const Size length = buffer_bytes / Size{sizeof(Real)} / height;
  auto* a_copy = reinterpret_cast<Real*>(buffer);
  auto* c_copy = reinterpret_cast<Real*>(buffer + buffer_bytes);
  std::memset(a_copy, 0, std::min(length, k) * height * sizeof(Real));
  const Size width = round_up(ceil_div(n, ceil_div(n, 2 * length - tile_columns)), tile_columns);
  in_pieces(n, width, [&](Range columns) HWY_ATTR {
    std::memset(c_copy, 0, width * height * sizeof(Real));
    in_pieces(k, ceil_div(k, ceil_div(k, length)), [&](Range depth) HWY_ATTR {
      apply(matrix_copy(m, depth.size(), a.from(0, depth.begin), {a_copy, height, true}));
      add_block(a_copy, b.from(depth.begin, columns.begin), c_copy, height, columns.size(), depth.size());
    });
    apply(copy_of(m, columns.size(), {c_copy, height, true}, c.from(0, columns.begin), alpha, adds));
  });
}

}  // namespace

void multiply_thin(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, bool adds, MatrixView c) {
  thread_local const Buffer buffer(3 * buffer_bytes);
  (c.data.precision == Precision::fp32 ? multiply<float> : multiply<double>)(m, n, k, alpha, a, b, adds, c,
                                                                             buffer.data());
}

}  // namespace torcc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace torcc {

HWY_EXPORT(multiply_thin);

bool is_thin(Size m, Size n, Size k) { return m >= 4 && m <= 200 && n >= std::max<Size>(96, 3 * m) && k >= 96; }

void thin_gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, bool adds, MatrixView c) {
  HWY_DYNAMIC_DISPATCH(multiply_thin)(m, n, k, alpha, a, b, adds, c);
}

}  // namespace torcc
#endif
