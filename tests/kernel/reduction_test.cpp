#include "kernel/reduction.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>

#include "core/buffer.hpp"
#include "kernel/reduction_timing.hpp"
#include "kernel/work_stealing.hpp"

namespace torcc {
namespace {

template <class Step>
void on_threads(int threads, const Step& step) {
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int thread = 0; thread < threads; ++thread) step(thread);
}

/// Whole numbers, so that the sum is exact in any order.
template <class Real, class Result>
void check_against_a_serial_sum(Technique technique, std::mt19937& random) {
  const auto up_to = [&](Size most) { return std::uniform_int_distribution<Size>(1, most)(random); };
  const int threads = static_cast<int>(up_to(4));
  const std::vector<Real> values{3, -1, 4, 1, -5, 9, 2, -6, 5, 3, 5, -8, 9, 7, -9, 3, 2, 3, 8, 4};
  const ReductionShape shape{up_to(random() % 2 == 0 ? 40 : 5000), threads, Reals(values.data()).precision, up_to(50)};
  std::vector<Result> result(shape.elements, 7);
  std::vector<Result> expected = result;
  std::vector<std::vector<Range>> updates(threads);
  for (int n = 0; n < 20'000; ++n) {
    const Size first = up_to(shape.elements) - 1;
    const Size count = std::min(shape.elements - first, n % 2 == 0 ? 1 : up_to(std::ssize(values)));
    updates[random() % threads].push_back({first, first + count});
    for (Size k = 0; k < count; ++k) expected[first + k] += values[k];
  }

  const Size bytes = reduction_bytes(technique, shape);
  const Buffer memory(bytes + cache_line);
  std::fill_n(memory.data(), memory.bytes(), std::byte{0x55});
  const Reduction sum(technique, shape, result.data(), memory.data());
  on_threads(threads, [&](int thread) { sum.clear(thread); });
  on_threads(threads, [&](int thread) {
    for (const Range run : updates[thread]) sum.add(thread, run.begin, values.data(), run.size());
  });
  on_threads(threads, [&](int thread) { sum.merge(share(shape.elements, threads, thread)); });
  EXPECT_EQ(result, expected) << name_of(technique);
  EXPECT_EQ(std::count(memory.data() + bytes, memory.data() + memory.bytes(), std::byte{0x55}), cache_line);
}

TEST(Reduction, EqualsASerialSumWithinItsMemory) {
  std::mt19937 random(1);
  for (const Technique technique : all_techniques) {
    for (int trial = 0; trial < 5; ++trial) {
      check_against_a_serial_sum<double, double>(technique, random);
      check_against_a_serial_sum<float, float>(technique, random);
      check_against_a_serial_sum<float, double>(technique, random);
    }
  }
}

TEST(Reduction, MemoryFollowsTheFormulas) {
  const ReductionShape shape{7 * 1024, 5};
  EXPECT_EQ(reduction_bytes(Technique::replication, shape), 4 * 7 * 1024 * 8);
  EXPECT_EQ(reduction_bytes(Technique::full_locking, shape), 7 * 1024 * 16);
  EXPECT_EQ(reduction_bytes(Technique::cache_sensitive_locking, shape), 1024 * 64);
  EXPECT_EQ(reduction_bytes(Technique::tile_locking, shape), 7 * 64);
}

Technique predicted_best(const ReductionShape& shape, const ReductionLoad& load) {
  const ReductionRates typical;
  return std::ranges::min(all_techniques, {},
                          [&](Technique one) { return predict_reduction(one, shape, load, typical).total(); });
}

TEST(Reduction, TheModelKnowsWhereEachKindWins) {
  EXPECT_EQ(predicted_best({1000, 32}, {32, 10'000'000}), Technique::replication) << "many updates of few elements";
  EXPECT_EQ(predicted_best({10'000'000, 32}, {32, 3200, 1000}), Technique::tile_locking) << "a few whole tiles";
  const Technique fine =
      predicted_best({.elements = 10'000'000, .contributors = 32, .tile = 5'000'000}, {32, 1'000'000});
  EXPECT_TRUE(fine == Technique::full_locking || fine == Technique::cache_sensitive_locking)
      << "scattered updates of huge tiles";
}

TEST(Reduction, CalibratesAndIsTriedWithinLittleMemory) {
  constexpr Size memory = 100'000;
  const std::vector<ReductionTrial> trials = try_reductions(ReductionRates(), memory);
  EXPECT_GE(trials.size(), all_techniques.size());
  for (const ReductionTrial& trial : trials) {
    EXPECT_LT(reduction_bytes(trial.technique, trial.shape), memory);
    EXPECT_GT(trial.predicted_seconds * trial.seconds, 0);
  }
}

TEST(WorkStealing, AThiefTakesTheLastOfTheLongestQueue) {
  WorkQueues queues(std::vector<Range>{{0, 1}, {1, 3}, {3, 7}});
  for (const Size task : {0, 6, 5, 2, 4, 1, 3}) EXPECT_EQ(queues.take(0), task);
  EXPECT_FALSE(queues.take(2));
  EXPECT_EQ(finishing_time(std::vector<Range>{{0, 3}, {3, 4}}, std::vector<double>{4, 1, 2, 1}), 4);
}

TEST(WorkStealing, RunsEachTaskOnceThoughItsOwnerIsHeldUp) {
  constexpr Size tasks = 5000;
  std::vector<std::atomic<int>> runs(tasks);
  std::atomic<Size> done = 0;
  EXPECT_TRUE(run_tasks(even_queues(tasks, 4), [&](int, Size task) {
    while (task == 0 && done < tasks - 1) std::this_thread::yield();
    ++runs[task];
    return ++done > 0;
  }));
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), tasks);
}

TEST(WorkStealing, PassesOnAStopOrAnException) {
  EXPECT_FALSE(run_tasks(even_queues(100, 3), [](int, Size task) { return task != 50; }));
  EXPECT_THROW(
      run_tasks(even_queues(100, 3), [](int, Size task) { return task != 50 || (throw std::bad_alloc(), true); }),
      std::bad_alloc);
}

TEST(WorkStealing, TouchingChangesNothing) {
  std::vector<std::byte> memory(20'000, std::byte{9});
  first_touch(memory, 3);
  EXPECT_EQ(std::ranges::count(memory, std::byte{9}), 20'000);
}

}  // namespace
}  // namespace torcc
