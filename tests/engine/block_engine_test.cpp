#include "engine/block_engine.hpp"

#include <gtest/gtest.h>

#include "plan/estimate.hpp"
#include "problem.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

Machine machine_with(Size bytes) { return {world().size(), world().most_ranks_on_a_node(), bytes}; }

class OnRandomShapes : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, OnRandomShapes, testing::Range(0, 8));

TEST_P(OnRandomShapes, MatchesTheDenseTwinAndThePlanWithAnyMemory) {
  Problem problem(GetParam(), GetParam() % 4 < 2);
  problem.dense.run(problem.eq);
  const StageEstimate roomy = estimate(problem.stage, machine_with(1 << 30));
  ASSERT_EQ(roomy.stored_share, 1);
  const Size spare = roomy.planned_bytes - roomy.floor_bytes;
  for (const Size bytes :
       {roomy.floor_bytes, roomy.floor_bytes + spare / 3, roomy.floor_bytes + spare * 3 / 4, Size{1} << 30}) {
    problem.expect_the_twin_and_the_plan(machine_with(bytes));
  }
}

TEST_P(OnRandomShapes, SumsDotsAndQuotientsMatchTheDenseTwin) {
  Problem problem(GetParam(), false);
  const Letters x(problem.hamiltonian.spaces);
  const Levels& e = problem.hamiltonian.levels;
  for (Size n = 0; n < x.p.space.size(); ++n) e.values().push_back(static_cast<double>(n));
  const Tensor& T = problem.amplitudes.doubles;
  const Tensor& R = problem.residual.doubles;
  const Scalar dot("dot");
  const Program eq("sums");
  eq(R(x.i, x.a, x.j, x.b)) =
      (0.5 * R(x.i, x.a, x.j, x.b) - T(x.j, x.a, x.i, x.b)) / (e(x.i) + e(x.j) - e(x.a) - e(x.b) + -0.3);
  eq(problem.residual.singles(x.i, x.a)) -= problem.hamiltonian.fock(x.a, x.i);
  eq(dot) = R(x.i, x.a, x.j, x.b) * (2 * T(x.i, x.a, x.j, x.b) - T(x.i, x.b, x.j, x.a));
  eq(dot) -= problem.hamiltonian.fock(x.i, x.a) * problem.amplitudes.singles(x.i, x.a);
  problem.stage.programs = {eq};

  BlockEngine engine(world(), machine_with(estimate(problem.stage, machine_with(0)).floor_bytes));
  problem.load(engine);
  problem.dense.run(eq);
  const double expected = std::exchange(dot.value(), NAN);
  engine.run(eq, Precision::fp64);
  EXPECT_LT(problem.error(engine), 1e-14);
  EXPECT_NEAR(dot.value(), expected, 1e-12);
}

TEST_P(OnRandomShapes, ReadsAnyBoxAndFindsTheLargestElement) {
  Problem problem(GetParam(), false);
  const Tensor& T = problem.amplitudes.doubles;
  BlockEngine engine(world(), machine_with(1 << 30));
  problem.load(engine);

  Box box = whole(T);
  for (Range& range : box) range = {range.begin + range.size() / 3, range.end - range.size() / 4};
  std::vector<double> part(volume(box), NAN);
  engine.read(T, box, part);
  engine.synchronize();
  for (Size n = 0; n < std::ssize(part); ++n) {
    Extents coordinates{};
    for (Size rest = n, mode = 3; mode >= 0; rest /= box[mode--].size())
      coordinates[mode] = box[mode].begin + rest % box[mode].size();
    EXPECT_NEAR(part[n], problem.dense.at(T, coordinates), 1e-15);
  }

  double greatest = 0;
  for (const double value : problem.dense.values(T)) greatest = std::max(greatest, std::abs(value));
  const std::vector<Element> largest = engine.largest(T, 2);
  ASSERT_EQ(largest.size(), 2);
  EXPECT_NEAR(std::abs(largest[0].value), greatest, 1e-15);
  EXPECT_NEAR(largest[1].value, problem.dense.at(T, largest[1].coordinates), 1e-15);
  EXPECT_LT(std::abs(largest[1].value), greatest - 1e-12) << "images under symmetry are listed once";
}

// Large enough for several panels, steps and rounds at the floor, and for the vector loops.
TEST(BlockEngine, PanelSizesAndCallLimitsDoNotChangeTheResult) {
  Problem problem({Space({{9}}, 3), Space({{37}}, 10), Space({{50}}, 20), false});
  const auto solve = [&](Size bytes) { return problem.solve(machine_with(bytes)); };
  EXPECT_GT(solve(1 << 30), 1);
  EXPECT_EQ(solve(1 << 30), 0) << "the same layout gives the same bits";
  EXPECT_LT(solve(estimate(problem.stage, machine_with(0)).floor_bytes), 1e-13);
  const Size limit = std::exchange(call_limit(), world().nodes() > 1 ? 4000 : 50);
  EXPECT_LT(solve(1 << 30), 1e-13);
  call_limit() = limit;
}

TEST(BlockEngine, OneRankStopsAll) {
  Problem problem(0, false);
  int polls = 0;
  BlockEngine engine(world(), machine_with(1 << 30), [&] { return world().is_root() && ++polls > 5; });
  problem.load(engine);
  expect_to_be_stopped(engine, problem.eq);
  EXPECT_LT(problem.dense.difference_from(engine, problem.amplitudes.doubles), 1e-15);
}

}  // namespace
}  // namespace torcc::test
