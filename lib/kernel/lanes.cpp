#include "kernel/lanes.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

// Highway compiles the rest of this file once for each instruction set. Scalable vectors cannot form the arrays that
// make a register tile.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/lanes.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace torcc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// For lambdas that touch a register tile.
#define TORCC_INLINED HWY_ATTR __attribute__((always_inline))

/// With 32 registers a tile is two vectors wide, else one.
constexpr int tile_width = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL || HWY_ARCH_ARM_A64 ? 2 : 1;

template <class Real>
using Tag = hn::CappedTag<Real, lane_count>;
template <class Real>
constexpr int lanes_of = hn::MaxLanes(Tag<Real>{});
/// The vectors that make up the lanes of one column.
template <class Real>
constexpr int parts = lane_count / lanes_of<Real>;

/// Calls `body` with 0 to count - 1, unrolled so that arrays of vectors stay in registers.
template <int count, class Body>
HWY_INLINE void unrolled(const Body& body) {
#pragma GCC unroll 16
  for (int n = 0; n < count; ++n) body(n);
}

/// A register tile.
template <class Real, int rows, int vectors>
struct Tile {
  using Vector = hn::Vec<Tag<Real>>;
  static constexpr Tag<Real> tag{};
  Vector sums[vectors][rows];

  HWY_INLINE Tile() {
    each([&](int v, int r) TORCC_INLINED { sums[v][r] = hn::Zero(tag); });
  }

  template <class Body>
  HWY_INLINE static void each(const Body& body) {
    unrolled<vectors>([&](int v) TORCC_INLINED { unrolled<rows>([&](int r) TORCC_INLINED { body(v, r); }); });
  }

  /// Adds column(v, m) * scalars[m][r], for m below `depth`.
  template <class Column>
  HWY_INLINE void multiply(const Real* scalars, Size depth, const Column& column) {
    for (Size m = 0; m < depth; ++m, scalars += rows) {
      Vector loaded[vectors];
      unrolled<vectors>([&](int v) TORCC_INLINED { loaded[v] = column(v, m); });
      unrolled<rows>([&](int r) TORCC_INLINED {
        const Vector scalar = hn::Set(tag, scalars[r]);
        unrolled<vectors>([&](int v) TORCC_INLINED { sums[v][r] = hn::MulAdd(scalar, loaded[v], sums[v][r]); });
      });
    }
  }

  HWY_INLINE static void add(Vector values, Real weight, Real* place) {
    hn::Store(hn::MulAdd(hn::Set(tag, weight), values, hn::Load(tag, place)), tag, place);
  }
};

/// Into the second cache.
HWY_INLINE void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// One strip of a PairedProduct, over part of its depth.
template <class Real, int rows>
class PairedStrip {
 public:
  static void run(const PairedProduct& product, std::array<int, 2> parameters, Real* work, Range strip, Range depth) {
    const PairedStrip self(product, parameters, work, strip, depth);
    const int other = static_cast<int>(product.sides.size()) - 1;
    for (int side = 0; side <= other; ++side) {
      for (int x = 0; x < product.sides[side].count; ++x) {
        for (int first = 0; first < 2 * parts<Real>; first += tile_width) self.correction(self.column(side, x), first);
      }
    }
    // A band of z stays in the second cache while x passes by.
    constexpr int band = 32 / sizeof(Real);
    for (int first_z = 0; first_z < product.sides[other].count; first_z += band) {
      for (int x = 0; x < product.sides[0].count; ++x) {
        const int end = std::min(first_z + band, other == 0 ? x : product.sides[other].count);
        for (int z = first_z; z < end; ++z) {
          for (int first = 0; first < 2 * parts<Real>; first += tile_width) {
            self.pair({self.column(0, x), self.column(other, z)}, first);
          }
        }
      }
    }
  }

 private:
  using Sums = Tile<Real, rows, tile_width>;
  static constexpr Tag<Real> tag{};
  /// Sums of scalars are made for so much of the depth at a time.
  static constexpr int step = paired_overrun / strip_rows;

  /// All that belongs to one x or z. Its vectors and corrections are those of `first`, then of `second`.
  struct Column {
    std::array<const Real*, 2> vectors;
    const Real* scalars;
    std::array<Real*, 2> corrections;
    Real* as_x;
    LaneOffset as_z;
  };

  PairedStrip(const PairedProduct& product, std::array<int, 2> parameters, Real* work, Range strip, Range depth)
      : product_(product), parameters_(parameters), work_(work), strip_(strip), depth_(depth) {}

  [[nodiscard]] HWY_INLINE Column column(int number, int x) const {
    const PairedProduct::Side& side = product_.sides[number];
    const Size vector = (x * product_.depth + depth_.begin) * lane_count;
    const Size scalar = (x * product_.strips.back().end + strip_.begin) * product_.depth + depth_.begin * rows;
    Real* corrections = work_ + product_.scratch + 2 * (number * product_.sides[0].count + x) * rows * lane_count;
    return {{side.first.at(parameters_).template as<Real>() + vector,
             side.second.at(parameters_).template as<Real>() + vector},
            side.scalars.at(parameters_).template as<Real>() + scalar,
            {corrections, corrections + rows * lane_count},
            work_ + side.origin + x * product_.x_stride + strip_.begin * product_.row_stride,
            x * product_.z_stride};
  }

  // A tile's vectors count on from `first`: both ways for the first part of the lanes, then for the next.
  static int way(int vector) { return vector % 2; }
  static int lane(int vector) { return vector / 2 * lanes_of<Real>; }

  /// The two subtracted products, whose sum is also the result where x is z.
  HWY_NOINLINE void correction(const Column& x, int first) const {
    if (tile_width == 2) first &= ~1;  // It is even already; the compiler then knows the ways.
    Sums tile;
    tile.multiply(x.scalars, depth_.size(), [&](int v, Size m) TORCC_INLINED {
      return hn::Load(tag, x.vectors[way(first + v)] + lane(first + v) + m * lane_count);
    });
    Sums::each([&](int v, int r) TORCC_INLINED {
      hn::Store(tile.sums[v][r], tag, x.corrections[way(first + v)] + r * lane_count + lane(first + v));
      if (product_.sides.size() > 1) return;
      Sums::add(tile.sums[v][r], product_.weight, x.as_x + x.as_z + r * product_.row_stride + lane(first + v));
    });
  }

  HWY_INLINE static void add_scalars(const Real* x, const Real* z, Real* sums) {
    for (int n = 0; n < step * rows; n += lanes_of<Real>) {
      hn::Store(hn::Add(hn::LoadU(tag, x + n), hn::LoadU(tag, z + n)), tag, sums + n);
    }
  }

  HWY_NOINLINE void pair(const std::array<Column, 2>& both, int first) const {
    if (tile_width == 2) first &= ~1;
    std::array<const Real*, tile_width> firsts;
    std::array<const Real*, tile_width> seconds;
    const auto x = [&](int v) -> const Column& { return both[way(first + v)]; };
    const auto z = [&](int v) -> const Column& { return both[1 - way(first + v)]; };
    const auto place = [&](int v, int r)
                           TORCC_INLINED { return x(v).as_x + z(v).as_z + r * product_.row_stride + lane(first + v); };
    unrolled<tile_width>([&](int v) TORCC_INLINED {
      firsts[v] = x(v).vectors[0] + lane(first + v);
      seconds[v] = z(v).vectors[1] + lane(first + v);
    });
    Sums::each([&](int v, int r) TORCC_INLINED { prefetch(place(v, r)); });
    // The next step's scalars are summed before this step's are used, so that no load waits for its store.
    HWY_ALIGN std::array<std::array<Real, step * rows>, 2> scalars;
    add_scalars(both[0].scalars, both[1].scalars, scalars[0].data());
    Sums tile;
    for (Size done = 0; done < depth_.size(); done += step) {
      const Size next = done + step;
      if (next < depth_.size()) {
        add_scalars(both[0].scalars + next * rows, both[1].scalars + next * rows, scalars[next / step % 2].data());
      }
      tile.multiply(scalars[done / step % 2].data(), std::min<Size>(step, depth_.size() - done),
                    [&](int v, Size m) TORCC_INLINED {
                      const Size offset = (done + m) * lane_count;
                      return hn::Add(hn::Load(tag, firsts[v] + offset), hn::Load(tag, seconds[v] + offset));
                    });
    }
    const Real weight = product_.weight;
    unrolled<tile_width>([&](int v) TORCC_INLINED {
      const Real* of_x = x(v).corrections[0] + lane(first + v);
      const Real* of_z = z(v).corrections[1] + lane(first + v);
      Real* const target = place(v, 0);
      const Size stride = product_.row_stride;
      unrolled<rows>([&](int r) TORCC_INLINED {
        const auto excess = hn::Add(hn::Load(tag, of_x + r * lane_count), hn::Load(tag, of_z + r * lane_count));
        Sums::add(hn::Sub(tile.sums[v][r], excess), weight, target + r * stride);
      });
    });
  }

  const PairedProduct& product_;
  std::array<int, 2> parameters_;
  Real* work_;
  Range strip_, depth_;
};

template <class Real>
class Runner {
 public:
  Runner(std::array<int, 2> parameters, Reals work) : parameters_(parameters), work_(work.as<Real>()) {}

  Lanes run(const LaneProgram& program, const Lanes& levels) {
    for (const LaneProduct& product : program.added) multiply(product, false);
    for (const PairedProduct& product : program.paired) {
      multiply(product, std::make_integer_sequence<int, strip_rows - least_paired_rows + 1>());
    }
    program.orbit_size == 3 ? apply_form<3>(program, levels) : apply_form<6>(program, levels);
    for (const LaneProduct& product : program.dotted) multiply(product, true);
    for (const Orbit& orbit : program.orbits) {
      for (int n = 0; n < program.orbit_size; ++n) {
        for (int lane = 0; lane < lane_count; lane += lanes_of<Real>)
          hn::Store(hn::Zero(tag), tag, work_ + orbit.places[n] + lane);
      }
    }
    return sums_;
  }

 private:
  using Vector = hn::Vec<Tag<Real>>;
  static constexpr Tag<Real> tag{};

  HWY_INLINE void add_to_sums(Vector values, int first_lane, double weight) {
    HWY_ALIGN std::array<Real, lanes_of<Real>> lanes;
    hn::Store(values, tag, lanes.data());
    for (int n = 0; n < lanes_of<Real>; ++n) sums_[first_lane + n] += weight * lanes[n];
  }

  /// `first` counts vectors: the parts of the first column, then those of the next.
  template <int rows, int vectors>
  static void multiply_tile(Runner& self, const LaneProduct& product, const LaneProduct::Strip& strip, Size first,
                            bool dots) {
    using Sums = Tile<Real, rows, vectors>;
    const Real* scalars = strip.scalars.at(self.parameters_).template as<Real>();
    const Real* columns = product.vectors.at(self.parameters_).template as<Real>();
    const auto lane = [&](int v) TORCC_INLINED { return (first + v) % parts<Real> * lanes_of<Real>; };
    std::array<const Real*, vectors> sources;
    std::array<Real*, vectors> targets;
    unrolled<vectors>([&](int v) TORCC_INLINED {
      const Size column = (first + v) / parts<Real>;
      sources[v] = columns + column * product.depth * lane_count + lane(v);
      targets[v] = self.work_ + product.column_offsets[strip.first_column_offset + column] + lane(v);
    });
    if (!dots) Sums::each([&](int v, int r) TORCC_INLINED { prefetch(targets[v] + strip.row_offsets[r]); });
    const Size next_tile = ceil_div(vectors, parts<Real>) * product.depth * lane_count;
    Sums tile;
    tile.multiply(scalars, product.depth, [&](int v, Size m) TORCC_INLINED {
      prefetch(sources[v] + m * lane_count + next_tile);
      return hn::Load(tag, sources[v] + m * lane_count);
    });
    // Without this the compiler keeps every prefetched address through the loop, on the stack.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!dots) {
      const Real weight = strip.weight;
      return Sums::each([&](int v, int r)
                            TORCC_INLINED { Sums::add(tile.sums[v][r], weight, targets[v] + strip.row_offsets[r]); });
    }
    unrolled<vectors>([&](int v) TORCC_INLINED {
      Vector dot = hn::Zero(tag);
      unrolled<rows>([&](int r) TORCC_INLINED {
        dot = hn::MulAdd(tile.sums[v][r], hn::Load(tag, targets[v] + strip.row_offsets[r]), dot);
      });
      self.add_to_sums(dot, lane(v), strip.weight);
    });
  }

  template <int vectors, int... fewer_rows>
  void multiply_columns(const LaneProduct& product, Size first, bool dots,
                        std::integer_sequence<int, fewer_rows...> /*unused*/) {
    static constexpr std::array tiles{&multiply_tile<fewer_rows + 1, vectors>...};
    for (const LaneProduct::Strip& strip : product.strips) tiles[strip.rows - 1](*this, product, strip, first, dots);
  }

  /// A tile's columns stay in the first cache while all strips pass by.
  void multiply(const LaneProduct& product, bool dots) {
    constexpr auto rows = std::make_integer_sequence<int, strip_rows>();
    const Size count = product.columns * parts<Real>;
    Size first = 0;
    for (; first + tile_width <= count; first += tile_width) multiply_columns<tile_width>(product, first, dots, rows);
    if constexpr (parts<Real> < tile_width) {
      if (first < count) multiply_columns<1>(product, first, dots, rows);
    }
  }

  template <int... more_rows>
  void multiply(const PairedProduct& product, std::integer_sequence<int, more_rows...> /*unused*/) {
    static constexpr std::array strips{&PairedStrip<Real, least_paired_rows + more_rows>::run...};
    constexpr Size deepest = 256;  // Longer columns would push the band out of the cache.
    const Size pieces = ceil_div(product.depth, deepest);
    for (Size piece = 0; piece < pieces; ++piece) {
      for (const Range& strip : product.strips) {
        strips[strip.size() - least_paired_rows](product, parameters_, work_, strip,
                                                 share(product.depth, pieces, piece));
      }
    }
  }

  /// Sums x (form x) / denominator, and leaves (form x) / denominator in the place of x.
  template <int size>
  void apply_form(const LaneProgram& program, const Lanes& levels) {
    std::array<std::array<Real, size>, size> form;
    for (int n = 0; n < size; ++n) std::copy_n(program.form[n].begin(), size, form[n].begin());
    HWY_ALIGN std::array<Real, lane_count> lane_levels;
    std::ranges::copy(levels, lane_levels.begin());
    for (const Orbit& orbit : program.orbits) {
      const Vector level = hn::Set(tag, static_cast<Real>(orbit.level));
      for (int lane = 0; lane < lane_count; lane += lanes_of<Real>) {
        const Vector inverse = hn::Div(hn::Set(tag, 1), hn::Add(level, hn::Load(tag, &lane_levels[lane])));
        Vector x[size];
        for (int n = 0; n < size; ++n) x[n] = hn::Load(tag, work_ + orbit.places[n] + lane);
        Vector sum = hn::Zero(tag);
#pragma GCC unroll 6
        for (int n = 0; n < size; ++n) {
          Vector mixed = hn::Zero(tag);
          for (int m = 0; m < size; ++m) mixed = hn::MulAdd(hn::Set(tag, form[n][m]), x[m], mixed);
          mixed = hn::Mul(mixed, inverse);
          hn::Store(mixed, tag, work_ + orbit.places[n] + lane);
          sum = hn::MulAdd(mixed, x[n], sum);
        }
        add_to_sums(sum, lane, 1.0 / orbit.repeats);
      }
    }
  }

  std::array<int, 2> parameters_;
  Real* work_;
  alignas(64) Lanes sums_{};
};

}  // namespace

Lanes run_lanes(const LaneProgram& program, std::array<int, 2> parameters, const Lanes& levels, Reals work) {
  if (work.precision == Precision::fp32) return Runner<float>(parameters, work).run(program, levels);
  return Runner<double>(parameters, work).run(program, levels);
}

}  // namespace torcc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace torcc {

HWY_EXPORT(run_lanes);

Lanes run_lanes(const LaneProgram& program, std::array<int, 2> parameters, const Lanes& levels, Reals work) {
  return HWY_DYNAMIC_DISPATCH(run_lanes)(program, parameters, levels, work);
}

}  // namespace torcc
#endif
