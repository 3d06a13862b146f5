#include "kernel/lanes.hpp"

#include <algorithm>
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

/// With 32 registers a tile is two vectors wide, else one.
constexpr int tile_width = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL || HWY_ARCH_ARM_A64 ? 2 : 1;

template <class Real>
class Runner {
 public:
  Runner(std::array<int, 2> parameters, Reals work) : parameters_(parameters), work_(work.as<Real>()) {}

  Lanes run(const LaneProgram& program, const Lanes& levels) {
    for (const LaneProduct& product : program.added) multiply(product, false);
    program.orbit_size == 3 ? apply_form<3>(program, levels) : apply_form<6>(program, levels);
    for (const LaneProduct& product : program.dotted) multiply(product, true);
    for (const Orbit& orbit : program.orbits) {
      for (int n = 0; n < program.orbit_size; ++n) {
        for (int lane = 0; lane < lane_count; lane += width)
          hn::Store(hn::Zero(tag), tag, work_ + orbit.places[n] + lane);
      }
    }
    return sums_;
  }

 private:
  using Tag = hn::CappedTag<Real, lane_count>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag tag{};
  static constexpr int width = hn::MaxLanes(Tag{});
  /// The vectors that make up the lanes of one column.
  static constexpr int parts = lane_count / width;

  HWY_INLINE void add_to_sums(Vector values, int first_lane, double weight) {
    HWY_ALIGN std::array<Real, width> lanes;
    hn::Store(values, tag, lanes.data());
    for (int n = 0; n < width; ++n) sums_[first_lane + n] += weight * lanes[n];
  }

  /// `first` counts vectors: the parts of the first column, then those of the next.
  template <int rows, int vectors>
  static void tile(Runner& self, const LaneProduct& product, const LaneProduct::Strip& strip, Size first, bool dots) {
    const Real* scalars = strip.scalars.at(self.parameters_).template as<Real>();
    const Real* columns = product.vectors.at(self.parameters_).template as<Real>();
    std::array<const Real*, vectors> sources;
    std::array<Real*, vectors> targets;
    Vector sums[vectors][rows];
#pragma GCC unroll 2
    for (int v = 0; v < vectors; ++v) {
      const Size column = (first + v) / parts;
      const Size lane = (first + v) % parts * width;
      sources[v] = columns + column * product.depth * lane_count + lane;
      targets[v] = self.work_ + product.column_offsets[strip.first_column_offset + column] + lane;
#pragma GCC unroll 12
      for (int r = 0; r < rows; ++r) {
        sums[v][r] = hn::Zero(tag);
        __builtin_prefetch(targets[v] + strip.row_offsets[r]);
      }
    }
    for (Size m = 0; m < product.depth * lane_count; m += lane_count, scalars += rows) {
      Vector loaded[vectors];
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v) loaded[v] = hn::Load(tag, sources[v] + m);
#pragma GCC unroll 12
      for (int r = 0; r < rows; ++r) {
        const Vector scalar = hn::Set(tag, scalars[r]);
#pragma GCC unroll 2
        for (int v = 0; v < vectors; ++v) sums[v][r] = hn::MulAdd(scalar, loaded[v], sums[v][r]);
      }
    }
    const Vector weight = hn::Set(tag, static_cast<Real>(strip.weight));
#pragma GCC unroll 2
    for (int v = 0; v < vectors; ++v) {
      if (dots) {
        Vector dot = hn::Zero(tag);
#pragma GCC unroll 12
        for (int r = 0; r < rows; ++r)
          dot = hn::MulAdd(sums[v][r], hn::Load(tag, targets[v] + strip.row_offsets[r]), dot);
        self.add_to_sums(dot, (first + v) % parts * width, strip.weight);
        continue;
      }
#pragma GCC unroll 12
      for (int r = 0; r < rows; ++r) {
        Real* place = targets[v] + strip.row_offsets[r];
        hn::Store(hn::MulAdd(weight, sums[v][r], hn::Load(tag, place)), tag, place);
      }
    }
  }

  template <int vectors, int... fewer_rows>
  static constexpr auto tiles_by_rows(std::integer_sequence<int, fewer_rows...> /*unused*/) {
    return std::array{&tile<fewer_rows + 1, vectors>...};
  }

  template <int vectors>
  void multiply_columns(const LaneProduct& product, Size first, bool dots) {
    static constexpr auto tiles = tiles_by_rows<vectors>(std::make_integer_sequence<int, strip_rows>());
    for (const LaneProduct::Strip& strip : product.strips) tiles[strip.rows - 1](*this, product, strip, first, dots);
  }

  /// A tile's columns stay in the first cache while all strips pass by.
  void multiply(const LaneProduct& product, bool dots) {
    const Size count = product.columns * parts;
    Size first = 0;
    for (; first + tile_width <= count; first += tile_width) multiply_columns<tile_width>(product, first, dots);
    if constexpr (parts < tile_width) {
      if (first < count) multiply_columns<1>(product, first, dots);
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
      for (int lane = 0; lane < lane_count; lane += width) {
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
