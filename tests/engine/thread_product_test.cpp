#include <gmock/gmock.h>

#include "engine/block_engine.hpp"
#include "plan/estimate.hpp"
#include "plan/stage_plan.hpp"
#include "problem.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

/// So slow that the smallest products are worth cutting into tasks.
Machine threads_with(int threads, Size bytes, std::optional<Technique> reduction = std::nullopt) {
  Machine machine{.bytes_per_rank = bytes, .threads = threads, .backend = Backend::threads, .reduction = reduction};
  machine.rates.flops = machine.rates.flops_fp32 = 1e6;
  machine.rates.piece_seconds = 1e-4;
  return machine;
}

ThreadChoices choices_of(const Stage& stage, const Machine& machine) {
  Distributions distributions(1);
  return StagePlan(stage, machine, distributions).threads();
}

class AsTasks : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (world().size() > 1) GTEST_SKIP() << "this back end has one rank";
  }
};
INSTANTIATE_TEST_SUITE_P(Seeds, AsTasks, testing::Range(0, 6));

TEST_P(AsTasks, MatchTheDenseTwinOnOneToFourThreads) {
  Problem problem(GetParam(), GetParam() % 4 < 2);
  problem.dense.run(problem.eq);
  for (int threads = 1; threads <= 4; ++threads) {
    const Machine machine = threads_with(threads, 1 << 30);
    const ThreadChoices choices = choices_of(problem.stage, machine);
    EXPECT_EQ(choices.as_tasks > 10, threads > 1);
    EXPECT_TRUE(choices.is_repeatable());
    EXPECT_EQ(choices.held_back, 0);
    problem.expect_the_twin_and_the_plan(machine);
  }
}

TEST_P(AsTasks, MatchTheDenseTwinUnderEachTechnique) {
  Problem problem(GetParam(), GetParam() % 4 < 2);
  problem.dense.run(problem.eq);
  for (const Technique technique : all_techniques) {
    const Machine machine = threads_with(3, 1 << 30, technique);
    EXPECT_THAT(choices_of(problem.stage, machine).reductions, testing::ElementsAre(testing::Key(technique)));
    problem.expect_the_twin_and_the_plan(machine);
  }
}

TEST_P(AsTasks, NeedNoMoreMemoryThanOneThreadAndSayWhatTheLimitForced) {
  Problem problem(GetParam(), GetParam() % 4 < 2);
  problem.dense.run(problem.eq);
  const StageEstimate roomy = estimate(problem.stage, threads_with(4, 1 << 30));
  EXPECT_EQ(roomy.floor_bytes, estimate(problem.stage, threads_with(1, 1 << 30)).floor_bytes);
  const Size spare = roomy.planned_bytes - roomy.floor_bytes;
  for (const Size extra : {Size{0}, spare / 3, spare * 3 / 4, spare * 9 / 10}) {
    problem.expect_the_twin_and_the_plan(threads_with(4, roomy.floor_bytes + extra));
  }
  EXPECT_THAT(choices_of(problem.stage, threads_with(4, roomy.floor_bytes + spare / 3)).sentences(),
              testing::Contains(testing::HasSubstr("The memory limit forced")));
}

TEST_P(AsTasks, CountTheirTablesBesideTheWorkspace) {
  const Problem problem(GetParam(), false);
  Distributions distributions(1);
  const StagePlan plain(problem.stage, threads_with(1, 1 << 30), distributions);
  const StagePlan tasks(problem.stage, threads_with(4, 1 << 30), distributions);
  EXPECT_GT(tasks.fixed_bytes() - tasks.workspace_bytes(), plain.fixed_bytes() - plain.workspace_bytes());
}

TEST_P(AsTasks, GiveTheSameBitsWhoeverRunsWhich) {
  Problem problem(GetParam(), true);
  const auto solve = [&] {
    BlockEngine engine(world(), threads_with(4, 1 << 30));
    problem.load(engine);
    engine.run(problem.eq, Precision::fp32);
    std::vector<double> values(volume(whole(problem.residual.doubles)));
    engine.read(problem.residual.doubles, whole(problem.residual.doubles), values);
    return values;
  };
  const std::vector<double> first = solve();
  EXPECT_EQ(solve(), first);
  // Within another team, a team has one thread, which then steals all but its own tasks, last first.
  std::vector<double> stolen;
#pragma omp parallel num_threads(2)
#pragma omp master
  stolen = solve();
  EXPECT_EQ(stolen, first);
}

TEST_P(AsTasks, StopWhenToldAndLeaveTheirOperandsWhole) {
  Problem problem(GetParam(), false);
  int polls = 0;
  BlockEngine engine(world(), threads_with(3, 1 << 30), [&] { return ++polls > 3 * GetParam() + 1; });
  problem.load(engine);
  expect_to_be_stopped(engine, problem.eq);
  EXPECT_LT(problem.dense.difference_from(engine, problem.amplitudes.doubles), 1e-15);
}

TEST(ShortOfMemory, ThreadsTakeLocksAndSaySo) {
  if (world().size() > 1) GTEST_SKIP() << "this back end has one rank";
  const Spaces spaces{Space({{16}}, 4), Space({{48}}, 8), Space({{1}}, 1), false};
  const Letters x(spaces);
  const Tensor T = Amplitudes(spaces, "t", "T").doubles, R("R", T.shape()), G("G", {x.b, x.c});
  const Program eq("test");
  eq(R(x.i, x.a, x.j, x.b)) = P({x.i, x.a}, {x.j, x.b}) * (T(x.i, x.a, x.j, x.c) * G(x.b, x.c));
  const Stage stage{"test", {T, R, G}, {eq}};
  Machine tight{.threads = 4, .backend = Backend::threads};
  tight.rates.piece_seconds = 1e-4;
  ASSERT_THAT(choices_of(stage, tight).reductions, testing::ElementsAre(testing::Key(Technique::replication)));
  tight.bytes_per_rank = estimate(stage, tight).floor_bytes;
  while (choices_of(stage, tight).as_tasks == 0) tight.bytes_per_rank += 1 << 16;
  EXPECT_THAT(choices_of(stage, tight).sentences(),
              testing::ElementsAre(testing::HasSubstr("locking in 1"), testing::HasSubstr("The memory limit forced"),
                                   testing::HasSubstr("may vary")));
  tight.reduction = Technique::replication;
  EXPECT_TRUE(choices_of(stage, tight).is_repeatable());
}

}  // namespace
}  // namespace torcc::test
