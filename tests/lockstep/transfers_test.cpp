#include <gtest/gtest.h>

#include <numeric>

#include "engine/block_engine.hpp"
#include "methods/ccsd.hpp"
#include "plan/estimate.hpp"
#include "plan/stage_trace.hpp"
#include "support/random_spaces.hpp"
#include "support/world.hpp"

namespace torcc::test {
namespace {

void add(const Transfers& transfers, LineProfile& total) {
  for (const LinePhase& phase : transfers) {
    total.flops += std::reduce(phase.flops.begin(), phase.flops.end());
    for (const Chain& chain : phase.chains) {
      for (const Burst& burst : chain) {
        for (const Message& message : burst.messages) total.remote_bytes += static_cast<double>(message.bytes);
      }
    }
  }
}

/// Runs every program twice, as the second run finds replicas and stored panels.
void expect_the_engines_counts(const Stage& stage, const Machine& machine) {
  BlockEngine engine(world(), machine);
  engine.enter(stage);
  StageTrace trace(stage, machine);
  std::map<std::pair<std::string, std::string>, LineProfile> traced;
  for (int run = 0; run < 2; ++run) {
    for (const Program& program : stage.programs) {
      engine.run(program, Precision::fp64);
      for (std::size_t line = 0; line < program.lines().size(); ++line) {
        add(trace.run(program, line), traced[{program.name(), program.lines()[line].text()}]);
      }
    }
  }
  const Profile profile = engine.profile();
  EXPECT_EQ(profile.traffic().remote_bytes > 0, machine.ranks > 1);
  for (const LineProfile& line : profile.lines) {
    const LineProfile& expected = traced.at({line.program, line.text});
    // The engine counts the mean bytes of a collective's members, which need not be a whole number.
    EXPECT_NEAR(line.remote_bytes, expected.remote_bytes, 1e-9 * expected.remote_bytes) << line.text;
    EXPECT_EQ(line.flops, expected.flops) << line.text;
  }
}

TEST(Transfers, AreTheSameAfterARehearsalAsAfterARun) {
  const Spaces spaces(Space({{6}}, 3), Space({{20}}, 4), Space({{30}}, 8), false);
  const Ccsd solver(Hamiltonian(spaces), Amplitudes(spaces, "t", "T"), {.diis_size = 0, .mixed = false});
  const Machine machine{6, 1};
  StageTrace run(solver.stage(), machine), rehearsed(solver.stage(), machine);
  const auto totals = [&](StageTrace& trace) {
    LineProfile total;
    for (const Program& program : solver.stage().programs) {
      for (std::size_t line = 0; line < program.lines().size(); ++line) add(trace.run(program, line), total);
    }
    return std::pair(total.remote_bytes, total.flops);
  };
  const auto first = totals(run), second = totals(run);
  for (const Program& program : solver.stage().programs) rehearsed.rehearse(program);
  EXPECT_EQ(totals(rehearsed), second);
  EXPECT_NE(first, second);
}

TEST(Transfers, AreTheBytesAndOperationsThatTheEngineCounts) {
  if (world().most_ranks_on_a_node() > 1) GTEST_SKIP() << "Traces are for one rank on each node.";
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Hamiltonian hamiltonian(random_spaces(random, seed % 2 == 1));
    hamiltonian.levels.values().assign(hamiltonian.spaces.all.size(), 1);
    const Ccsd solver(hamiltonian, Amplitudes(hamiltonian.spaces, "t", "T"), {.diis_size = 0, .mixed = false});
    Machine machine{world().size(), 1};
    if (seed >= 2) {
      const Torus torus(machine.ranks % 2 == 0 ? std::vector{2, machine.ranks / 2} : std::vector{machine.ranks});
      machine.placement = std::make_shared<Placement>(Placement::filled(torus, machine.ranks, 1));
    }
    const StageEstimate roomy = estimate(solver.stage(), machine);
    for (const Size bytes : {machine.bytes_per_rank, (2 * roomy.floor_bytes + roomy.planned_bytes) / 3}) {
      machine.bytes_per_rank = bytes;
      expect_the_engines_counts(solver.stage(), machine);
    }
  }
}

}  // namespace
}  // namespace torcc::test
