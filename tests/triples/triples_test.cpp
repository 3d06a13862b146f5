#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <omp.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "engine/triple_worker.hpp"
#include "problem.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

TripleSettings in_double() { return {.mixed = false, .threads = omp_get_max_threads()}; }
TripleSettings sampled(double error, std::uint64_t seed = 1) { return {false, error, seed, omp_get_max_threads()}; }
TripleSettings in_mixed() { return {.mixed = true, .threads = omp_get_max_threads()}; }

Segments plain(Size occupied, Size virtuals) { return {{{occupied}}, {{virtuals}}, {{4}}}; }

void expect_slow_energy(const Segments& segments, unsigned seed) {
  Problem problem(segments, seed);
  const double expected = problem.slow_energy();
  const TripleStatus roomy = problem.solve(in_double());
  EXPECT_TRUE(roomy.finished);
  EXPECT_EQ(roomy.fraction, 1);
  EXPECT_EQ(roomy.standard_error, 0);
  EXPECT_NEAR(roomy.value, expected, 1e-15 + 1e-12 * std::abs(expected));
  EXPECT_EQ(problem.solve(in_double(), true).value, roomy.value);
  EXPECT_NEAR(problem.solve(in_mixed()).value, expected, 1e-12 + 1e-6 * std::abs(expected));
}

TEST(Triples, MatchesTheSlowTwinOnRandomSymmetries) {
  for (unsigned seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const bool spins = seed % 2 == 1;
    const int irreps = 1 << (seed / 2 % 4);
    const int parts = irreps * (spins ? 2 : 1);
    expect_slow_energy(random_segments(random, spins, irreps, ceil_div(10, parts), ceil_div(20, parts)), seed);
  }
}

TEST(Triples, MatchesTheSlowTwinOnSeveralTiles) {
  expect_slow_energy(plain(3, 35), 1);
  expect_slow_energy({{{3, 1}, {2, -1}}, {{19, 1}, {17, -1}}, {{3}}}, 2);
}

TEST(Triples, MatchesTheSlowTwinOnSeveralChunks) {
  expect_slow_energy({{{30, 0, 0}, {11, 0, 1}}, {{2, 0, 0}, {2, 0, 1}}, {{1, 0, 0}, {1, 0, 1}}}, 3);
  expect_slow_energy({{{22, 1}, {19, -1}}, {{3, 1}, {3, -1}}, {{2}}}, 4);
}

TEST(Triples, MatchesTheSlowTwinInThePairedForm) {
  for (const Size occupied : {6, 7, 8, 9, 10, 11, 12, 25}) expect_slow_energy(plain(occupied, 3), 15);
  expect_slow_energy(plain(6, 18), 16);
  expect_slow_energy(plain(41, 2), 17);
}

TEST(Triples, PairsDeepProductsInPieces) {
  const auto first_task = [](const std::vector<Segment>& virtuals) {
    Problem problem({{{6}}, virtuals, {{2}}}, 18, 64);
    const triple::Form form(problem.sum);
    triple::Worker worker(problem.engine, form, triple::least_buffers(form, Precision::fp64, 1));
    return std::pair(worker.compute(form.grid().cell_of(0), {0})[0], form.total_flops());
  };
  const auto [paired, paired_flops] = first_task({{272}});
  const auto [unpaired, unpaired_flops] = first_task({{16}, {256}});
  EXPECT_LT(paired_flops, 0.8 * unpaired_flops);
  EXPECT_NEAR(paired, unpaired, 1e-12 * std::abs(unpaired));
}

TEST(Triples, VanishesWithoutThreeElectronsOrThreePlaces) {
  for (const Segments& segments : {plain(0, 4), plain(2, 0), plain(1, 5), Segments{{{1, 1}}, {{3, 1}, {4, -1}}, {{2}}},
                                   Segments{{{2, 1}}, {{3, 1}, {4, -1}}, {{2}}}}) {
    for (const TripleSettings& settings : {in_double(), in_mixed(), sampled(1e-4)}) {
      const TripleStatus status = Problem(segments, 5).solve(settings);
      EXPECT_TRUE(status.finished);
      EXPECT_EQ(status.value, 0);
    }
  }
}

TEST(Triples, AgreesOnEveryInstructionSet) {
  for (const Segments& segments : {plain(13, 5), Segments{{{5, 1}, {4, -1}}, {{6, 1}, {5, -1}}, {{3}}}}) {
    Problem problem(segments, 6);
    const double expected = problem.slow_energy();
    const std::int64_t targets = hwy::SupportedTargets();
    for (std::int64_t left = targets; left != 0; left &= left - 1) {
      SCOPED_TRACE(hwy::TargetName(left & -left));
      hwy::SetSupportedTargetsForTest(left);
      EXPECT_NEAR(problem.solve(in_double()).value, expected, 1e-12 * std::abs(expected));
      const TripleStatus mixed = problem.solve(in_mixed());
      EXPECT_EQ(mixed.precision, Precision::fp32);
      EXPECT_NEAR(mixed.value, expected, 1e-6 * std::abs(expected));
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Triples, TurnsToDoubleWhereSingleLosesDigits) {
  Problem problem(plain(5, 12), 7);
  EXPECT_EQ(problem.solve(in_mixed()).precision, Precision::fp32);
  for (double& level : problem.hamiltonian.levels.values()) level += 1e6;
  const TripleStatus status = problem.solve(in_mixed());
  EXPECT_EQ(status.precision, Precision::fp64);
  EXPECT_EQ(status.value, problem.solve(in_double()).value);
}

TEST(Triples, DoesThePlannedOperations) {
  Problem problem(plain(12, 32), 8);
  const double planned = estimate(problem.sum, in_double(), problem.machine).flops;
  // In each lane of each task: two plain products, two paired ones, and three of depth two.
  const double multiply_adds = 12 * 12 * ((2 * 12 + 2 * 13) * (12 + 32) + 3 * 12 * 2);
  EXPECT_EQ(planned, 2 * 16 * (2 * 72 + 2 * 136) * multiply_adds);
  const TripleStatus status = problem.solve(in_double());
  EXPECT_EQ(status.planned_flops, planned);
  EXPECT_GT(status.flops, planned);
  EXPECT_LT(status.flops, 1.02 * planned);
}

TEST(Triples, NeedsBoundedBuffersForLargeSystems) {
  const Spaces spaces(Space({{150}}, 12), Space({{1500}}, 32), Space({{5000}}, 128), false);
  const triple::Form form(triples_correction(Hamiltonian(spaces), Amplitudes(spaces, "t", "T")));
  EXPECT_LT(triple::least_buffers(form, Precision::fp64, 8).bytes(), Size{4} << 30);
  EXPECT_NEAR(form.total_flops() / (2 * std::pow(150.0 * 1500, 3) * 1650), 0.70, 0.02);
}

/// Restarts after each of the first few slices, in turn on two tilings and memory limits.
TripleStatus solve_in_restarts(const Segments& segments, unsigned seed, const TripleSettings& settings, int polls) {
  std::array<Problem, 2> problems{Problem(segments, seed, 4), Problem(segments, seed, 9)};
  std::vector<double> progress;
  double fraction = 0;
  for (int slice = 0; slice < 5; ++slice) {
    const auto run = problems[slice % 2].start(settings, progress, slice % 2 == 0);
    EXPECT_EQ(run->status().resumed_fraction, fraction);
    int left = polls;
    const TripleStatus status = run->advance(slice % 2 == 0 ? 0 : HUGE_VAL, [&] { return --left < 0; });
    EXPECT_GE(status.fraction, fraction);
    EXPECT_FALSE(slice == 0 && status.finished);
    fraction = status.fraction;
    progress = run->progress();
  }
  EXPECT_GT(fraction, 0);
  return problems[1].start(settings, progress)->advance(HUGE_VAL);
}

TEST(Triples, GivesTheSameBitsAcrossRestarts) {
  const Segments segments = plain(6, 40);
  EXPECT_EQ(solve_in_restarts(segments, 9, in_double(), 20).value, Problem(segments, 9).solve(in_double()).value);
}

TEST(Triples, StopsAllRanksWhenOneAsks) {
  Problem problem(plain(6, 40), 10);
  const auto run = problem.start(in_double());
  // Each task takes 10 ms here, so that the others would need seconds to finish alone.
  const TripleStatus status = run->advance(HUGE_VAL, [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return world().rank() == world().size() - 1;
  });
  EXPECT_FALSE(status.finished);
  EXPECT_GT(status.seconds_left, 0);
}

TEST(Triples, UsesSavedProgressOnlyWhereItServes) {
  Problem problem(plain(4, 40), 11);
  const auto finish = [&](const TripleSettings& settings) {
    const auto run = problem.start(settings);
    run->advance(HUGE_VAL);
    return run->progress();
  };
  const double exact = problem.solve(in_double()).value;
  const double error = std::abs(exact) / 50;
  std::vector<double> of_double = finish(in_double());
  EXPECT_EQ(finished_triples(problem.sum, in_mixed(), of_double).value().value, exact);
  EXPECT_EQ(finished_triples(problem.sum, sampled(error), of_double).value().value, exact);
  EXPECT_FALSE(finished_triples(problem.sum, in_double(), finish(in_mixed())));
  EXPECT_FALSE(finished_triples(problem.sum, in_double(), {}));
  of_double[0] += 1;
  EXPECT_FALSE(finished_triples(problem.sum, in_double(), of_double));

  const std::vector<double> of_sample = finish(sampled(error));
  EXPECT_TRUE(finished_triples(problem.sum, sampled(error), of_sample));
  EXPECT_FALSE(finished_triples(problem.sum, sampled(error, 2), of_sample));
  EXPECT_FALSE(finished_triples(problem.sum, in_double(), of_sample));
  const TripleStatus completed = problem.start(in_double(), of_sample)->advance(HUGE_VAL);
  EXPECT_GT(completed.resumed_fraction, 0);
  EXPECT_EQ(completed.standard_error, 0);
  EXPECT_NEAR(completed.value, exact, 1e-14 * std::abs(exact));
}

/// Every task's value and weight, computed once on each rank, for the sampler to draw from.
class Population {
 public:
  explicit Population(Problem& problem) {
    const triple::Form form(problem.sum);
    const triple::Weights weights(problem.engine, world(), form);
    counts_ = weights.census(world()).counts;
    triple::Worker worker(problem.engine, form, triple::least_buffers(form, Precision::fp64, 1));
    while (std::ssize(values_) < form.grid().task_count()) {
      const triple::Cell cell = form.grid().cell_of(std::ssize(values_));
      std::vector<Size> tasks(cell.tasks.size());
      std::iota(tasks.begin(), tasks.end(), cell.tasks.begin);
      std::ranges::copy(worker.compute(cell, tasks), std::back_inserter(values_));
      std::ranges::transform(weights.of(cell), std::back_inserter(bins_), triple::bin_of);
    }
    world().barrier();
  }

  [[nodiscard]] double sum() const { return std::accumulate(values_.begin(), values_.end(), 0.0); }

  [[nodiscard]] triple::Sampling::Estimate sample(double error, std::uint64_t seed) const {
    auto sampling = triple::Sampling::stratified(counts_, seed);
    for (;; sampling.start_round(error)) {
      for (Size task = 0; task < std::ssize(values_); ++task) {
        const int number = sampling.bucket_of(bins_[task]);
        triple::Bucket& bucket = sampling.buckets[number];
        if (sampling.in_this_round(task, number)) bucket.add(values_[task], 0, bucket.tally);
      }
      if (sampling.meets(error)) return sampling.estimate();
    }
  }

 private:
  std::vector<double> values_, counts_;
  std::vector<int> bins_;
};

TEST(SampledTriples, IsUnbiasedAndItsErrorBarHonest) {
  Problem problem(plain(3, 70), 12, 20);
  const Population population(problem);
  const double exact = population.sum();
  for (const double target : {std::abs(exact) / 50, std::abs(exact) / 500}) {
    constexpr int seeds = 200;
    double mean_error = 0;
    double mean_variance = 0;
    int covered = 0;
    for (int seed = 1; seed <= seeds; ++seed) {
      const auto [value, error] = population.sample(target, seed);
      EXPECT_GT(error, 0);
      EXPECT_LE(error, target);
      mean_error += (value - exact) / seeds;
      mean_variance += error * error / seeds;
      covered += std::abs(value - exact) <= 2 * error ? 1 : 0;
    }
    EXPECT_LT(std::abs(mean_error), 3 * std::sqrt(mean_variance / seeds));
    EXPECT_GE(covered, 0.90 * seeds);
    EXPECT_LE(covered, 0.99 * seeds);
  }
}

TEST(SampledTriples, DrawsTheSameSamplesOnAnyLayoutAndAcrossRestarts) {
  const Segments segments = plain(3, 50);
  Problem problem(segments, 13, 20);
  const Population population(problem);
  const TripleSettings settings = sampled(std::abs(population.sum()) / 300, 0x123456789abcdef1);
  const auto expected = population.sample(settings.target_error, settings.seed);
  EXPECT_NE(expected.value, population.sample(settings.target_error, 2).value);
  for (const TripleStatus& status : {problem.solve(settings), solve_in_restarts(segments, 13, settings, 60)}) {
    EXPECT_LT(status.fraction, 0.9);
    EXPECT_NEAR(status.value, expected.value, 1e-13 * std::abs(expected.value));
    EXPECT_NEAR(status.standard_error, expected.standard_error, 1e-9 * expected.standard_error);
  }
}

TEST(SampledTriples, IsExactWhenRunToTheEnd) {
  Problem problem({{{2, 1}, {2, -1}}, {{24, 1}, {25, -1}}, {{3}}}, 14, 20);
  const double exact = problem.solve(in_double()).value;
  const TripleStatus rough = problem.solve(sampled(std::abs(exact) / 10));
  EXPECT_LT(rough.fraction, 0.5);
  EXPECT_NEAR(rough.value, exact, 4 * rough.standard_error);
  const TripleStatus status = problem.solve(sampled(1e-30));
  EXPECT_EQ(status.standard_error, 0);
  EXPECT_NEAR(status.value, exact, 1e-14 * std::abs(exact));
}

}  // namespace
}  // namespace torcc::test
