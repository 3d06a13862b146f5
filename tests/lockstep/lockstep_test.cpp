#include <gtest/gtest.h>

#include <algorithm>

#include "engine/block_engine.hpp"
#include "engine/problem.hpp"
#include "plan/estimate.hpp"
#include "plan/stage_plan.hpp"
#include "support/world.hpp"
#include "topology/team_plan.hpp"

namespace torcc::test {
namespace {

/// With nothing to pay for a message or a step, even tiny products are cut and spread as large ones are.
Machine machine_for(Backend backend, int ranks, int ranks_per_node, Size bytes) {
  Machine machine{.ranks = ranks, .ranks_per_node = ranks_per_node, .bytes_per_rank = bytes, .backend = backend};
  Rates& rates = machine.rates;
  rates.link_latency = rates.message_seconds = rates.barrier_seconds = rates.gemm_call_seconds = 0;
  rates.answer_seconds = rates.team_seconds = 0;
  rates.flops = 2e7;
  rates.link_bytes_per_second = 2e6;
  const int nodes = ranks / ranks_per_node;
  const Torus torus = nodes == 8 ? Torus({2, 2, 2}) : Torus({nodes == 6 ? 3 : nodes, nodes == 6 ? 2 : 1});
  machine.placement = std::make_shared<Placement>(Placement::filled(torus, ranks, ranks_per_node));
  return machine;
}

Machine this_machine(Backend backend, Size bytes) {
  Machine machine = machine_for(backend, world().size(), world().most_ranks_on_a_node(), bytes);
  if (world().nodes() == 2) {
    const int first_node = world().place_on_node(0) >= 0 ? 0 : 1;
    machine.placement = std::make_shared<Placement>(
        Placement::in_order(machine.placement->torus(), world().gather(std::vector{first_node})));
  }
  return machine;
}

class InLockstep : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (!runs_in_lockstep(this_machine(GetParam(), 0))) GTEST_SKIP() << "one node has no torus";
    if (GetParam() == Backend::scalapack && world().size() > 4) GTEST_SKIP() << "the PBLAS spin while they wait";
  }
};
INSTANTIATE_TEST_SUITE_P(Backends, InLockstep, testing::Values(Backend::rma, Backend::scalapack));

TEST_P(InLockstep, MatchesTheDenseTwinAndThePlan) {
  for (int seed = 0; seed < (world().size() > 2 ? 2 : 8); ++seed) {
    Problem problem(world().size() + seed, seed % 4 == 1 || seed % 4 == 2);
    problem.dense.run(problem.eq);
    const Size floor = estimate(problem.stage, this_machine(GetParam(), 0)).floor_bytes;
    const Machine machine = this_machine(GetParam(), seed % 2 == 0 ? floor : Size{1} << 30);
    const StageEstimate planned = estimate(problem.stage, machine);
    BlockEngine engine(world(), machine);
    problem.load(engine);
    if (problem.stage.mixed) {
      engine.run(problem.eq, Precision::fp32);
      EXPECT_LT(problem.error(engine), 1e-5) << seed;
    }
    const double before = engine.flops();
    engine.run(problem.eq, Precision::fp64);
    EXPECT_LT(problem.error(engine), 1e-13) << seed;
    EXPECT_EQ(engine.flops() - before,
              (problem.stage.mixed ? planned.programs[0].fp64 : planned.programs[0].first_run).flops);
    EXPECT_EQ(engine.profile().collectives.empty(), GetParam() == Backend::scalapack);
  }
}

/// Large enough for several tasks, steps and rounds.
struct Larger : Problem {
  Larger() : Problem({Space({{9}}, 3), Space({{37}}, 10), Space({{50}}, 20), false}) {
    // A triangle with a single row, whose depth is worth cutting.
    const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
    const Tensor &t = amplitudes.singles, x("x", t.shape());
    eq(x(i, a)) = t(k, c) * lower(K(k, c, i, a), {k, c}, {i, a});
    eq(residual.doubles(i, a, j, b)) += x(i, a) * x(j, b);
  }
};

TEST_P(InLockstep, AgreesWithPulledPanelsAndRepeatsItsBits) {
  Larger problem;
  EXPECT_GT(problem.solve({}), 1);
  EXPECT_LT(problem.solve(this_machine(GetParam(), estimate(problem.stage, this_machine(GetParam(), 0)).floor_bytes)),
            1e-12);
  EXPECT_LT(problem.solve(this_machine(GetParam(), 1 << 30)), 1e-12);
  EXPECT_EQ(problem.solve(this_machine(GetParam(), 1 << 30)), 0);
}

TEST(Lockstep, RedistributesShortParcelsByAllToAll) {
  if (world().nodes() == 1) GTEST_SKIP() << "one node has no torus";
  Problem problem(2, true);
  problem.dense.run(problem.eq);
  Machine machine = this_machine(Backend::rma, 1 << 30);
  machine.rates.message_seconds = 1;
  BlockEngine engine(world(), machine);
  problem.load(engine);
  engine.run(problem.eq, Precision::fp32);
  EXPECT_LT(problem.error(engine), 1e-5);
  engine.run(problem.eq, Precision::fp64);
  EXPECT_LT(problem.error(engine), 1e-13);
  EXPECT_GT(
      std::ranges::count(engine.profile().collectives, name_of(Collective::all_to_all), &CollectiveUse::operation), 0);
}

TEST_P(InLockstep, OneRankStopsAll) {
  Problem problem(0, false);
  int polls = 0;
  BlockEngine engine(world(), this_machine(GetParam(), 1 << 30), [&] { return world().is_root() && ++polls > 5; });
  problem.load(engine);
  expect_to_be_stopped(engine, problem.eq);
}

TEST(Lockstep, ScattersEverySlabEvenlyAndKeepsFamiliesTogether) {
  const Spaces spaces(Space({{40}}, 8), Space({{300}}, 27), Space({{1}}, 1), false);
  const Shape shape = Amplitudes(spaces, "t", "T").doubles.shape();
  constexpr int ranks = 16;
  const Distribution distribution(shape, ranks, Ownership::scattered);
  Size total = 0;
  std::set<int> owners_of_a_slab;
  for (int rank = 0; rank < ranks; ++rank) {
    Size end = 0;
    for (const Distribution::Place& place : distribution.owned_by(rank)) {
      const auto [i, a, j, b] = place.block;
      EXPECT_EQ(&distribution.place(place.block), &place);
      EXPECT_EQ(distribution.place(shape.derive({i, b, j, a})->stored).owner, rank);
      EXPECT_EQ(std::exchange(end, end + padded(shape.volume(place.block))), place.offset);
      if (i == 4 && a == 16) owners_of_a_slab.insert(rank);
    }
    total += end;
  }
  EXPECT_LT(distribution.largest_part(), 1.02 * total / ranks);
  EXPECT_GT(owners_of_a_slab.size(), ranks * 3 / 4);
}

TEST(Lockstep, TheLargerProblemTakesEveryPathOnEightNodes) {
  const Larger problem;
  std::set<std::string> seen;
  for (const Size bytes : {Size{0}, Size{1} << 30}) {
    Distributions distributions(8);
    const StagePlan plan(problem.stage, machine_for(Backend::rma, 8, 1, bytes), distributions);
    for (const auto& product : plan.programs()[0].products) {
      if (!product) continue;
      const ByAxis<int> sides = product->lockstep()->grid().sides();
      if (sides.rows > 1 && sides.columns > 1) seen.insert("two allgathers");
      if (sides.depth > 1) seen.insert(product->form().triangular ? "layers of a triangle" : "layers");
      if (product->rounds() > 1) seen.insert("rounds");
      for (const Lockstep::Step& step : product->lockstep()->steps(0, 0)) {
        if (!step.gathers[0] || !step.gathers[1]) seen.insert("kept panels");
        if (!step.is_first) seen.insert("steps");
      }
    }
  }
  EXPECT_EQ(seen, (std::set<std::string>{"two allgathers", "layers", "layers of a triangle", "rounds", "kept panels",
                                         "steps"}));
}

}  // namespace
}  // namespace torcc::test
