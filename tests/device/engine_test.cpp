#include "engine/block_engine.hpp"
#include "methods/energy.hpp"
#include "methods/residual.hpp"
#include "on_device.hpp"
#include "plan/estimate.hpp"
#include "plan/triple_device_memory.hpp"
#include "support/dense.hpp"
#include "support/random_spaces.hpp"
#include "triples/problem.hpp"

namespace torcc::test {
namespace {

TORCC_ON_EACH_DEVICE(Programs);
TORCC_ON_EACH_DEVICE(Triples);

/// A step of CCSD on random numbers: the residual, an update of the amplitudes and a dot.
struct Step {
  Hamiltonian hamiltonian;
  Amplitudes amplitudes, residual;
  Scalar dot{"dot"};
  Program eq{"step"};
  Stage stage;
  Dense inputs;

  Step(const Spaces& spaces, bool mixed)
      : hamiltonian(spaces), amplitudes(spaces, "t", "T"), residual(spaces, "R1", "R2") {
    const Letters x(hamiltonian.spaces);
    const Levels& e = hamiltonian.levels;
    for (Size n = 0; n < x.p.space.size(); ++n) e.values().push_back(static_cast<double>(n));
    const Tensor& T = amplitudes.doubles;
    const Tensor& R = residual.doubles;
    record_residual(hamiltonian, exchange_integrals(hamiltonian, eq), amplitudes, residual, eq);
    eq(T(x.i, x.a, x.j, x.b)) =
        (T(x.i, x.a, x.j, x.b) + 0.01 * R(x.i, x.a, x.j, x.b)) / (e(x.i) + e(x.j) - e(x.a) - e(x.b));
    eq(dot) = R(x.i, x.a, x.j, x.b) * (2 * R(x.i, x.a, x.j, x.b) - T(x.i, x.b, x.j, x.a));
    stage = {"step", {hamiltonian.factors, hamiltonian.fock, amplitudes.singles, T, residual.singles, R}, {eq}, mixed};
    std::mt19937 random(1);
    for (const Tensor& tensor : stage.held) inputs.randomize(tensor, random, 0.3);
  }

  struct Outcome {
    std::vector<double> values, copied_bytes;
    bool operator==(const Outcome&) const = default;
  };
  /// Three steps, before the last of which the host sets the amplitudes back. Then a stage that only keeps them.
  Outcome run(const Machine& machine) {
    BlockEngine engine(world(), machine);
    engine.enter(stage);
    for (const Tensor& tensor : stage.held) inputs.copy_to(engine, tensor);
    Outcome outcome;
    for (int n = 0; n < 3; ++n) {
      if (n == 2) inputs.copy_to(engine, amplitudes.doubles);
      engine.run(eq, stage.mixed && n < 2 ? Precision::fp32 : Precision::fp64);
      outcome.values.push_back(dot.value());
      double& bytes = outcome.copied_bytes.emplace_back();
      for (const LineProfile& line : engine.profile().lines) bytes += line.device_bytes;
    }
    const auto add = [&](const Tensor& tensor) {
      const std::size_t before = outcome.values.size();
      outcome.values.resize(before + volume(whole(tensor)));
      engine.read(tensor, whole(tensor), std::span(outcome.values).subspan(before));
      engine.synchronize();
    };
    add(residual.singles);
    engine.enter({"after", {amplitudes.doubles}});
    add(amplitudes.doubles);
    return outcome;
  }

  void expect_same(const Outcome& found, const Outcome& on_host) const {
    double worst = 0;
    for (std::size_t n = 0; n < found.values.size(); ++n) {
      const double error = std::abs(found.values[n] - on_host.values[n]) / (1 + std::abs(on_host.values[n]));
      const double excess = error / (stage.mixed && n < 2 ? 1e-5 : 1e-12);
      if (!(excess <= worst)) worst = std::isnan(excess) ? HUGE_VAL : excess;
    }
    EXPECT_LT(worst, 1);
  }
};

Machine without_device() { return {world().size(), world().most_ranks_on_a_node()}; }

TEST_P(Programs, MatchTheHostOnRandomSymmetries) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Step step(random_spaces(random, seed % 2 == 1), seed >= 2);
    step.expect_same(step.run(machine_with(8 << 20)), step.run(without_device()));
  }
}

TEST_P(Programs, KeepTheirDataOnTheDeviceWhileItFitsAndStreamItOtherwise) {
  Step step({Space({{8}}, 4), Space({{26}}, 7), Space({{30}}, 15), false}, false);
  const Step::Outcome on_host = step.run(without_device());
  const Step::Outcome roomy = step.run(machine_with(64 << 20));
  step.expect_same(roomy, on_host);
  EXPECT_EQ(step.run(machine_with(64 << 20)), roomy) << "the same layout gives the same bits";

  const Machine small = machine_with(1 << 20);
  const Step::Outcome streamed = step.run(small);
  step.expect_same(streamed, on_host);
  const auto second_step = [](const Step::Outcome& outcome) {
    return outcome.copied_bytes[1] - outcome.copied_bytes[0];
  };
  EXPECT_GT(second_step(streamed), second_step(roomy));
  EXPECT_EQ(estimate(step.stage, small).stored_share, 0);
  if (world().size() == 1) {
    EXPECT_GT(second_step(streamed), 4 * small.device_bytes);
    EXPECT_LT(second_step(roomy), 20000) << "only denominators and sums cross the bus";
  }
}

TEST_P(Programs, MatchTheHostWithTensorsOnDisk) {
  Step step({Space({{6}}, 3), Space({{18}}, 6), Space({{20}}, 10), false}, true);
  const Step::Outcome on_host = step.run(without_device());
  Machine machine = machine_with(2 << 20);
  machine.disk = Disk{".", 1 << 30};
  machine.bytes_per_rank = 0;
  const StageEstimate least = estimate(step.stage, machine);
  machine.bytes_per_rank = least.floor_bytes;
  step.expect_same(step.run(machine), on_host);

  while (estimate(step.stage, machine).disk_bytes == least.disk_bytes) machine.bytes_per_rank += 16 << 10;
  ASSERT_GT(estimate(step.stage, machine).disk_bytes, 0) << "some tensors are in memory, and some on disk";
  step.expect_same(step.run(machine), on_host);
}

TEST_P(Programs, AreRefusedWhereTheirBlocksDoNotFit) {
  Step step({Space({{8}}, 8), Space({{26}}, 26), Space({{30}}, 30), false}, false);
  try {
    step.run(machine_with(least_device_bytes));
    ADD_FAILURE() << "it ran";
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::does_not_fit);
  }
}

TripleStatus solve(Problem& problem, const Machine& machine, const TripleSettings& settings,
                   std::span<const double> progress = {}) {
  return TripleRun(problem.engine, world(), machine, problem.sum, settings, progress).advance(HUGE_VAL);
}

/// With the kernels' tables.
Size least_bytes(const Problem& problem) {
  const triple::Form form(problem.sum);
  const Size least = triple::DeviceBuffers(form, triple::least_buffers(form, Precision::fp64, 1), 0).least_bytes;
  return least + Device::table_bytes(2 * least) + device_alignment;
}

TEST_P(Triples, MatchTheHostWithAnyMemory) {
  std::vector<Segments> cases{
      {{{6}}, {{19}}, {{4}}},                                                      // Paired on the host.
      {{{2}}, {{35}}, {{3}}},                                                      // Three tiles.
      {{{3, 1}, {2, -1}}, {{17, 1}, {3, -1}}, {{3}}},                              // Open shell.
      {{{30, 0, 0}, {11, 0, 1}}, {{1, 0, 0}, {2, 0, 1}}, {{1, 0, 0}, {1, 0, 1}}},  // Three chunks.
      {{{22, 1}, {19, -1}}, {{2, 1}, {2, -1}}, {{2}}},
      {{{1}}, {{5}}, {{2}}}};
  for (unsigned seed = 0; seed < 4; ++seed) {
    std::mt19937 random(seed);
    cases.push_back(random_segments(random, seed % 2 == 1, 2 << seed / 2, 2, 3));
  }
  for (std::size_t n = 0; n < cases.size(); ++n) {
    SCOPED_TRACE(n);
    Problem problem(cases[n], n);
    const double expected = problem.solve({.mixed = false}).value;
    const Size least = least_bytes(problem);
    for (const Size bytes : {least, least + (64 << 20)}) {
      EXPECT_NEAR(solve(problem, machine_with(bytes), {.mixed = false}).value, expected, 1e-12 * std::abs(expected));
    }
    const TripleStatus mixed = solve(problem, machine_with(2 * least), {.mixed = true});
    EXPECT_NEAR(mixed.value, expected, 1e-6 * std::abs(expected));
    EXPECT_EQ(mixed.precision, problem.solve({.mixed = true}).precision);
  }
}

TEST_P(Triples, DrawTheHostsSamplesAndShareItsProgress) {
  Problem problem({{{2}}, {{50}}, {{3}}}, 1);
  const Machine machine = machine_with(16 << 20);
  const double exact = problem.solve({.mixed = false}).value;
  const TripleSettings sampled{false, std::abs(exact) / 30, 0x123456789abcdef1};
  const TripleStatus on_host = problem.solve(sampled);
  ASSERT_LT(on_host.fraction, 0.9);
  const TripleStatus on_device = solve(problem, machine, sampled);
  EXPECT_EQ(on_device.fraction, on_host.fraction);
  EXPECT_NEAR(on_device.value, on_host.value, 1e-12 * std::abs(exact));

  std::vector<double> progress;
  {
    TripleRun run(problem.engine, world(), machine, problem.sum, {.mixed = false});
    ASSERT_FALSE(run.advance(0).finished);
    ASSERT_GT(run.status().fraction, 0);
    progress = run.progress();
  }
  EXPECT_NEAR(solve(problem, problem.machine, {.mixed = false}, progress).value, exact, 1e-12 * std::abs(exact));
}

TEST_P(Triples, AreRefusedBelowTheirLeastMemory) {
  Problem problem({{{6}}, {{19}}, {{4}}}, 1);
  EXPECT_THROW(solve(problem, machine_with(least_bytes(problem) / 2), {}), Error);
}

}  // namespace
}  // namespace torcc::test
