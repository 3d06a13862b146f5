#include <gtest/gtest.h>

#include "engine/triple_worker.hpp"
#include "plan/triple_trace.hpp"
#include "problem.hpp"
#include "support/world.hpp"
#include "topology/placement.hpp"

namespace torcc::test {
namespace {

TEST(SlotTable, GivesUpTheOldestSlotWithoutALease) {
  SlotTable<char> table(3);
  const Size leased = table.insert('a', 1, 5, false);
  const Size oldest = table.insert('b', 1, 1, false);
  table.insert('c', 1, 1, false);
  EXPECT_EQ(table.insert('d', 2, 2, true), oldest);
  EXPECT_EQ(table.find('b', 2), std::nullopt);
  EXPECT_EQ(table.insert('e', 3, 3, true), oldest) << "A cheap panel replaces a cheap one.";
  EXPECT_EQ(table.find('a', 3), leased);
}

TEST(CacheTrace, CountsTheOperationsOfARealWorker) {
  for (const Segments& segments :
       {Segments{{{6}}, {{50}}, {{4}}}, Segments{{{2, 1}, {2, -1}}, {{18, 1}, {17, -1}}, {{3}}},
        Segments{{{30, 0, 0}, {5, 0, 1}}, {{2, 0, 0}, {2, 0, 1}}, {{2, 0, 0}, {1, 0, 1}}}}) {
    Problem problem(segments, 1, 16);
    const triple::Form form(problem.sum);
    const triple::Buffers least = triple::least_buffers(form, Precision::fp64, 1);
    const Range all{0, form.grid().task_count()};
    EXPECT_EQ(triple::product_flops(form, all), form.total_flops());
    for (const triple::Buffers& buffers : {least, least.grown(Size{1} << 30, true)}) {
      triple::Worker worker(problem.engine, form, buffers);
      for (Size task = 0; task < all.end; task = form.grid().cell_of(task).tasks.end) {
        const triple::Cell cell = form.grid().cell_of(task);
        if (form.task_flops(cell) > 0) worker.compute(cell, {});
      }
      EXPECT_GT(worker.assembly_flops(), 0);
      EXPECT_EQ(triple::CacheTrace(form, buffers).assembly_flops(all), worker.assembly_flops());
    }
  }
}

TEST(Gathering, NeedsRoomAndSeveralNodes) {
  const Spaces spaces(Space({{80}}, 8), Space({{1080}}, 32), Space({{2820}}, 128), false);
  const triple::Form form(triples_correction(Hamiltonian(spaces), Amplitudes(spaces, "t", "T")));
  const auto gathers = [&](int ranks, int ranks_per_node, Size gigabytes) {
    const Machine machine{ranks, ranks_per_node, gigabytes << 30};
    const triple::MemoryPlan plan(form, {}, machine);
    EXPECT_LE(estimate(form.sum(), {}, machine).planned_bytes, machine.bytes_per_rank);
    return !plan.stage.gathered.empty();
  };
  EXPECT_TRUE(gathers(64, 1, 128));
  EXPECT_TRUE(gathers(256, 4, 32)) << "The ranks of a node share its copy.";
  EXPECT_FALSE(gathers(64, 1, 32));
  EXPECT_FALSE(gathers(4, 4, 128));
}

TEST(Gathering, GivesEveryElementOnEveryRank) {
  for (const bool knows_torus : {false, true}) {
    Problem problem({{{5}}, {{9}}, {{4}}}, 2, 2);
    Machine machine = problem.machine;
    if (knows_torus) {
      machine.placement = std::make_shared<Placement>(
          Placement::filled(Torus({world().nodes()}), machine.ranks, machine.ranks_per_node));
    }
    BlockEngine engine(world(), machine);
    Stage stage{"inputs", problem.sum.inputs};
    engine.enter(stage);
    const auto values = [](Engine& from, const Tensor& tensor) {
      std::vector<double> all(volume(whole(tensor)));
      from.read(tensor, whole(tensor), all);
      return all;
    };
    for (const Tensor& tensor : stage.held) {
      if (world().is_root()) engine.write(tensor, whole(tensor), values(problem.engine, tensor));
    }
    engine.synchronize();
    stage.gathered = stage.held;
    engine.enter(stage);
    if (world().nodes() > 1) {  // Only the copies are read from now on.
      const Tensor& spoilt = problem.amplitudes.doubles;
      if (world().is_root()) engine.write(spoilt, whole(spoilt), std::vector<double>(volume(whole(spoilt))));
      engine.synchronize();
    }
    for (const Tensor& tensor : stage.held) EXPECT_EQ(values(engine, tensor), values(problem.engine, tensor));
  }
}

}  // namespace
}  // namespace torcc::test
