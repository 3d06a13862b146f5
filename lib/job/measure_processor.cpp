#include <omp.h>

#include <algorithm>
#include <cmath>

#include "core/buffer.hpp"
#include "core/stopwatch.hpp"
#include "engine/panel.hpp"
#include "job/measure.hpp"
#include "kernel/loops.hpp"
#include "plan/distribution.hpp"

namespace torcc {
namespace {

constexpr Size mebibyte = Size{1} << 20;

/// Memory for each thread, which that thread has filled with small numbers.
class Workers {
 public:
  Workers(const World& world, Size bytes, Precision precision) : world_(world), precision_(precision) {
    for (int thread = 0; thread < omp_get_max_threads(); ++thread) memory_.emplace_back(bytes);
    on_each(
        [&](Reals data) { data.visit([&](auto* values) { std::fill_n(values, bytes / width(precision), 0.25F); }); });
  }

  /// When each thread runs `step` on its own memory.
  [[nodiscard]] double seconds(const std::function<void(Reals)>& step, int repeats = 1) const {
    return typical_seconds(world_,
                           [&] {
                             on_each([&](Reals data) {
                               for (int n = 0; n < repeats; ++n) step(data);
                             });
                           }) /
           repeats;
  }

 private:
  void on_each(const std::function<void(Reals)>& step) const {
#pragma omp parallel
    step({memory_[omp_get_thread_num()].data(), precision_});
  }

  const World& world_;
  Precision precision_;
  std::vector<Buffer> memory_;
};

/// Operations, elements of the operands and elements of the result: what a GEMM's time is linear in.
using Counts = std::array<double, 3>;

/// Each of the three products is ruled by one of the counts, so substitution converges.
Counts seconds_for_each_count(const Workers& workers) {
  constexpr std::array<std::array<Size, 3>, 3> sides{{{720, 720, 720}, {32, 48, 8000}, {600, 600, 12}}};
  std::array<Counts, 3> counts{};
  Counts times{};
  for (int trial = 0; trial < 3; ++trial) {
    const Size m = sides[trial][0], n = sides[trial][1], k = sides[trial][2];
    counts[trial] = {2.0 * m * n * k, 1.0 * (m + n) * k, 1.0 * m * n};
    // Panels come in either order.
    times[trial] = workers.seconds([&](Reals data) {
      gemm(m, n, k, 1, {data, k}, {data + m * k, n}, 0, {data + (m + n) * k, n});
      gemm(m, n, k, 1, {data, k}, {data + m * k, k, true}, 0, {data + (m + n) * k, n});
    }) / 2;
  }
  Counts each{};
  for (int sweep = 0; sweep < 3 * 50; ++sweep) {
    const int n = sweep % 3;
    double rest = times[n];
    for (const int other : {(n + 1) % 3, (n + 2) % 3}) rest -= counts[n][other] * each[other];
    each[n] = std::max(rest, 0.02 * times[n]) / counts[n][n];
  }
  return each;
}

/// A block of amplitudes in fp64, which is moved to a panel in fp32 with these strides.
Move block_move(Reals block, Reals panel, Extents sizes, Extents panel_strides) {
  Move move{block, {panel.bytes, Precision::fp32}};
  Size stride = 1;
  for (int mode = 3; mode >= 0; --mode) {
    move.dimensions[mode] = {sizes[mode], stride, panel_strides[mode]};
    stride *= sizes[mode];
  }
  return move;
}

constexpr Extents block_sizes{8, 24, 8, 24}, in_runs{24, 24 * 8 * 8, 24 * 8, 1}, across{24, 1, 24 * 8, 24 * 8 * 8};
constexpr Size block_elements = block_sizes[0] * block_sizes[1] * block_sizes[2] * block_sizes[3];

void measure_cached_moves(const World& world, Calibration& calibration) {
  const Workers workers(world, 2 * block_elements * real_bytes, Precision::fp64);
  const auto each_element = [&](Extents sizes, Extents strides) {
    const auto step = [&](Reals data) { apply(block_move(data, data + block_elements, sizes, strides)); };
    return workers.seconds(step, 20) / static_cast<double>(sizes[0] * sizes[1] * sizes[2] * sizes[3]);
  };
  calibration.set(&Rates::run_seconds, each_element(block_sizes, in_runs));
  calibration.set(&Rates::transposed_seconds, each_element(block_sizes, across));
  calibration.set(&Rates::strided_seconds, each_element({24, 24, 8, 5}, {5, 5 * 24 * 8, 5 * 24, 1}));
  const std::vector<double> halves(192, 0.5);
  calibration.set(&Rates::divide_seconds,
                  workers.seconds([&](Reals data) { divide_by_sums(data, halves, halves); }, 20) / (192 * 192));
}

/// Packs a panel from blocks of one element, as the engine would.
void measure_pieces(const World& world, Calibration& calibration) {
  const Space space({{8}}, 1);
  const Index i{'i', space}, a{'a', space}, j{'j', space}, b{'b', space};
  const Tensor tensor("T", {i, a, j, b}, {symmetric({i, a}, {j, b})});
  const Distribution distribution(tensor.shape(), 1);
  const Axis rows({i, j}, all_blocks({space, space}), false), columns({a, b}, all_blocks({space, space}), false);
  const MatrixTerm term(tensor(i, a, j, b), rows.indices(), columns.indices());
  const Size groups = rows.groups().size();
  const std::vector parities{Parity::none};
  const Workers workers(world, (distribution.largest_part() + groups * groups) * real_bytes, Precision::fp64);
  const double seconds = workers.seconds([&](Reals data) {
    const Panel panel(data + distribution.largest_part(), {&rows, rows.groups()}, {&columns, columns.groups()},
                      parities, false);
    std::vector<MoveList> lists;
    for (Size piece = 0; piece < groups * groups; ++piece) {
      const Size row = piece / groups, column = piece % groups;
      const Derivation source = *tensor.shape().derive(term.block(rows.group(row), columns.group(column)));
      panel.pack(0, row, column, term, {data + distribution.place(source.stored).offset, source.strides}, false,
                 lists.emplace_back());
    }
    for (const MoveList& moves : lists) apply(moves[0]);
  });
  calibration.set(&Rates::piece_seconds, seconds / static_cast<double>(groups * groups));
}

/// Packs ever larger tensors. The cache is the footprint at which they are half way to the speed of memory.
void measure_memory(const World& world, Size memory, Calibration& calibration) {
  const double workers_on_node = 1.0 * world.most_ranks_on_a_node() * omp_get_max_threads();
  const Size largest = std::clamp(memory / omp_get_max_threads(), 4 * mebibyte, 128 * mebibyte);
  const Workers workers(world, largest + block_elements * real_bytes, Precision::fp64);
  std::vector<std::pair<double, double>> curve;  // A node's footprint, and the further seconds for each byte.
  for (Size bytes = largest; bytes >= mebibyte; bytes /= 2) {
    const Size blocks = bytes / real_bytes / block_elements;
    const double seconds = workers.seconds([&](Reals data) {
      for (Size n = 1; n <= blocks; ++n) apply(block_move(data + n * block_elements, data, block_sizes, in_runs));
    });
    const double each_element = seconds / static_cast<double>(blocks * block_elements);
    curve.emplace_back(workers_on_node * bytes,
                       std::max(each_element - calibration.rates.run_seconds, 0.05 * each_element) / real_bytes);
  }
  calibration.set(&Rates::memory_bytes_per_second, 1 / curve[0].second);
  const auto cached =
      std::ranges::find_if(curve, [&](const auto& point) { return point.second < curve[0].second / 2; });
  calibration.set(&Rates::cache_bytes, cached != curve.end() ? std::sqrt(2.0) * cached->first : curve.back().first);
}

}  // namespace

double typical_seconds(const World& world, const std::function<void()>& step) {
  constexpr double batch_seconds = 0.005;
  const auto batch = [&](Size repeats) {
    world.barrier();
    const Stopwatch watch;
    for (Size n = 0; n < repeats; ++n) step();
    return watch.seconds() / static_cast<double>(repeats);
  };
  batch(1);
  const auto repeats = static_cast<Size>(std::clamp(batch_seconds / world.max(batch(1)), 1.0, 1000.0));
  std::array<double, 11> times{};
  for (double& time : times) time = batch(repeats);
  std::ranges::sort(times);
  return world.sum(times[times.size() / 2]) / world.size();
}

void measure_gemm(const World& world, Calibration& calibration) {
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    const Workers workers(world, 3 * 720 * 720 * width(precision), precision);
    const Counts each = seconds_for_each_count(workers);
    const bool single = precision == Precision::fp32;
    calibration.set(single ? &Rates::flops_fp32 : &Rates::flops, 1 / each[0]);
    calibration.set(single ? &Rates::operand_seconds_fp32 : &Rates::operand_seconds, each[1]);
    calibration.set(single ? &Rates::result_seconds_fp32 : &Rates::result_seconds, each[2]);
    if (single) continue;
    const auto tiny = [](Reals data) { gemm(4, 4, 4, 1, {data, 4}, {data + 16, 4}, 0, {data + 32, 4}); };
    calibration.set(&Rates::gemm_call_seconds, workers.seconds(tiny, 100));
  }
}

void measure_moves(const World& world, Size memory, Calibration& calibration) {
  measure_cached_moves(world, calibration);
  measure_pieces(world, calibration);
  measure_memory(world, memory, calibration);
  const Size fresh = std::clamp(memory / omp_get_max_threads(), mebibyte, 32 * mebibyte);
  const double seconds = typical_seconds(world, [&] { const Workers touched(world, fresh, Precision::fp64); });
  calibration.set(&Rates::fresh_bytes_per_second, static_cast<double>(fresh) / seconds);
  if (omp_get_max_threads() > 1)
    calibration.set(&Rates::team_seconds, Workers(world, 64, Precision::fp64).seconds([](Reals) {}));
}

}  // namespace torcc
