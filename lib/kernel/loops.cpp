#include "kernel/loops.hpp"

#include <algorithm>
#include <cstring>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/loops.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace torcc::HWY_NAMESPACE {
namespace {

// Tile edges are short and arbitrary, so these loops want fixed, narrow vectors rather than the widest.
template <class Real, int lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(Real))]] = Real;
};
template <class Real, int lanes>
using Vector = typename VectorOf<Real, lanes>::Type;

/// How far beyond each element a move prefetches. Its runs are too short for the processor to do that by itself.
struct Lookahead {
  Size from = 0, to = 0;
};

Lookahead lookahead_of(const Move& move) {
  const auto [first, second, outer, inner] = move.dimensions;
  if (inner.size * outer.size <= 2048) return {second.from_stride, second.to_stride};
  if (inner.from_stride != 1) return {128 / width(move.from.precision), 8 * outer.to_stride};
  const Size rows = inner.size < 1000 ? 1 + 768 / inner.size : 0;
  return {rows * outer.from_stride, rows * outer.to_stride};
}

/// The arithmetic of a move, done in the precision of its destination.
template <class From, class To, bool adds>
struct Mover {
  To factor;
  Lookahead ahead;

  template <int lanes>
  HWY_INLINE void load(const From* from, Vector<To, lanes>& values) const {
    __builtin_prefetch(from + ahead.from);
    Vector<From, lanes> raw;
    std::memcpy(&raw, from, sizeof raw);
    values = __builtin_convertvector(raw, Vector<To, lanes>) * factor;
  }
  template <int lanes>
  HWY_INLINE static void add_present(const To* to, Vector<To, lanes>& values) {
    Vector<To, lanes> present;
    std::memcpy(&present, to, sizeof present);
    values += present;
  }
  template <int lanes>
  HWY_INLINE void store(const Vector<To, lanes>& moved, To* to) const {
    __builtin_prefetch(to + ahead.to);
    Vector<To, lanes> values = moved;
    if (adds) add_present<lanes>(to, values);
    std::memcpy(to, &values, sizeof values);
  }
  HWY_INLINE void one(const From* from, To* to) const { *to = (adds ? *to : 0) + factor * static_cast<To>(*from); }

  /// The last vector overlaps the one before, so it is computed first and stored last.
  template <int lanes>
  HWY_INLINE void row(const From* from, To* to, Size count) const {
    Vector<To, lanes> last;
    load<lanes>(from + count - lanes, last);
    if (adds) add_present<lanes>(to + count - lanes, last);
    for (Size n = 0; n + lanes < count; n += lanes) {
      Vector<To, lanes> values;
      load<lanes>(from + n, values);
      store<lanes>(values, to + n);
    }
    std::memcpy(to + count - lanes, &last, sizeof last);
  }

  HWY_INLINE void transpose_4x4(const From* from, Size from_stride, To* to, Size to_stride) const {
    Vector<To, 4> in[4];  // NOLINT(*-avoid-c-arrays): std::array drops the vector attribute
    for (int n = 0; n < 4; ++n) load<4>(from + n * from_stride, in[n]);
    const Vector<To, 4> even01 = __builtin_shufflevector(in[0], in[1], 0, 4, 2, 6);
    const Vector<To, 4> odd01 = __builtin_shufflevector(in[0], in[1], 1, 5, 3, 7);
    const Vector<To, 4> even23 = __builtin_shufflevector(in[2], in[3], 0, 4, 2, 6);
    const Vector<To, 4> odd23 = __builtin_shufflevector(in[2], in[3], 1, 5, 3, 7);
    store<4>(__builtin_shufflevector(even01, even23, 0, 1, 4, 5), to);
    store<4>(__builtin_shufflevector(odd01, odd23, 0, 1, 4, 5), to + to_stride);
    store<4>(__builtin_shufflevector(even01, even23, 2, 3, 6, 7), to + 2 * to_stride);
    store<4>(__builtin_shufflevector(odd01, odd23, 2, 3, 6, 7), to + 3 * to_stride);
  }

  HWY_INLINE void strided(const From* from, To* to, Move::Dimension outer, Move::Dimension inner, Size first_row,
                          Size first_column) const {
    for (Size r = first_row; r < outer.size; ++r) {
      for (Size c = first_column; c < inner.size; ++c) {
        one(from + r * outer.from_stride + c * inner.from_stride, to + r * outer.to_stride + c * inner.to_stride);
      }
    }
  }

  HWY_INLINE void transpose(const From* from, To* to, Move::Dimension outer, Move::Dimension inner) const {
    const Size rows = outer.size / 4 * 4;
    const Size columns = inner.size / 4 * 4;
    constexpr Size band = 64;  // Source lines stay in the first cache until they are used up.
    for (Size first = 0; first < columns; first += band) {
      for (Size r = 0; r < rows; r += 4) {
        for (Size c = first; c < std::min(first + band, columns); c += 4) {
          transpose_4x4(from + r + c * inner.from_stride, inner.from_stride, to + r * outer.to_stride + c,
                        outer.to_stride);
        }
      }
    }
    strided(from, to, inner, {rows, outer.from_stride, outer.to_stride}, columns, 0);
    strided(from, to, outer, inner, rows, 0);
  }

  HWY_INLINE void plane(const From* from, To* to, Move::Dimension outer, Move::Dimension inner) const {
    if (inner.to_stride == 1 && inner.from_stride == 1 && inner.size >= 8) {
      for (Size r = 0; r < outer.size; ++r) row<8>(from + r * outer.from_stride, to + r * outer.to_stride, inner.size);
    } else if (inner.to_stride == 1 && outer.from_stride == 1) {
      transpose(from, to, outer, inner);
    } else {
      strided(from, to, outer, inner, 0, 0);
    }
  }
};

template <class From, class To, bool adds>
void move_planes(const Move& move) {
  const Mover<From, To, adds> mover{static_cast<To>(move.factor), lookahead_of(move)};
  const auto [first, second, outer, inner] = move.dimensions;
  for (Size m = 0; m < first.size; ++m) {
    for (Size n = 0; n < second.size; ++n) {
      mover.plane(move.from.as<From>() + m * first.from_stride + n * second.from_stride,
                  move.to.as<To>() + m * first.to_stride + n * second.to_stride, outer, inner);
    }
  }
}

template <class To>
void clear(const Move& move) {
  const auto [first, second, outer, inner] = move.dimensions;
  for (Size m = 0; m < first.size; ++m) {
    for (Size n = 0; n < second.size; ++n) {
      for (Size r = 0; r < outer.size; ++r) {
        To* to = move.to.as<To>() + m * first.to_stride + n * second.to_stride + r * outer.to_stride;
        if (inner.to_stride == 1) std::fill_n(to, inner.size, 0);
        for (Size c = 0; inner.to_stride != 1 && c < inner.size; ++c) to[c * inner.to_stride] = 0;
      }
    }
  }
}

template <class To>
void move_to(const Move& move) {
  if (move.from.bytes == nullptr) return clear<To>(move);
  if (move.from.precision == Precision::fp32) {
    return move.adds ? move_planes<float, To, true>(move) : move_planes<float, To, false>(move);
  }
  return move.adds ? move_planes<double, To, true>(move) : move_planes<double, To, false>(move);
}

template <class X, class Y>
double dot_of(const X* x, const Y* y, Size count) {
  constexpr Size ways = 32;
  std::array<double, ways> sums{};
  Size n = 0;
  for (; n + ways <= count; n += ways) {
    for (Size way = 0; way < ways; ++way) sums[way] += static_cast<double>(x[n + way]) * y[n + way];
  }
  double sum = 0;
  for (; n < count; ++n) sum += static_cast<double>(x[n]) * y[n];
  for (const double part : sums) sum += part;
  return sum;
}

template <class Real>
void divide(Real* values, std::span<const double> row_terms, std::span<const double> column_terms) {
  for (const double row_term : row_terms) {
    for (std::size_t c = 0; c < column_terms.size(); ++c) {
      const double gap = row_term + column_terms[c];
      values[c] = static_cast<Real>(values[c] / (values[c] == 0 ? 1.0 : gap));
    }
    values += column_terms.size();
  }
}

}  // namespace

void run_loops(const Move& move) {
  move.to.precision == Precision::fp32 ? move_to<float>(move) : move_to<double>(move);
}

double dot(Reals x, Reals y, Size count) {
  if (x.precision == Precision::fp32 && y.precision == Precision::fp64) std::swap(x, y);
  if (x.precision == Precision::fp32) return dot_of(x.as<float>(), y.as<float>(), count);
  if (y.precision == Precision::fp32) return dot_of(x.as<double>(), y.as<float>(), count);
  return dot_of(x.as<double>(), y.as<double>(), count);
}

void divide_by_sums(Reals values, std::span<const double> row_terms, std::span<const double> column_terms) {
  if (values.precision == Precision::fp32) return divide(values.as<float>(), row_terms, column_terms);
  divide(values.as<double>(), row_terms, column_terms);
}

void split(const double* values, float* high, float* low, Size count) {
  for (Size n = 0; n < count; ++n) {
    const auto rounded = static_cast<float>(values[n]);
    high[n] = rounded;
    low[n] = static_cast<float>(values[n] - rounded);
  }
}

void join(const float* high, const float* low, double* values, Size count) {
  for (Size n = 0; n < count; ++n) values[n] = static_cast<double>(high[n]) + low[n];
}

}  // namespace torcc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace torcc {

HWY_EXPORT(run_loops);
HWY_EXPORT(dot);
HWY_EXPORT(divide_by_sums);
HWY_EXPORT(split);
HWY_EXPORT(join);

void run_loops(const Move& move) { HWY_DYNAMIC_DISPATCH(run_loops)(move); }

double dot(Reals x, Reals y, Size count) { return HWY_DYNAMIC_DISPATCH(dot)(x, y, count); }

void divide_by_sums(Reals values, std::span<const double> row_terms, std::span<const double> column_terms) {
  HWY_DYNAMIC_DISPATCH(divide_by_sums)(values, row_terms, column_terms);
}

void split(const double* values, float* high, float* low, Size count) {
  HWY_DYNAMIC_DISPATCH(split)(values, high, low, count);
}

void join(const float* high, const float* low, double* values, Size count) {
  HWY_DYNAMIC_DISPATCH(join)(high, low, values, count);
}

}  // namespace torcc
#endif
