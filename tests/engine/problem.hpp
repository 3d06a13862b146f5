#pragma once

#include <gtest/gtest.h>

#include "core/error.hpp"
#include "engine/block_engine.hpp"
#include "methods/energy.hpp"
#include "methods/residual.hpp"
#include "plan/estimate.hpp"
#include "support/dense.hpp"
#include "support/random_spaces.hpp"
#include "support/world.hpp"

namespace torcc::test {

/// Random amplitudes and a Hamiltonian, and the CCSD residual, whose lines use every feature of the language.
struct Problem {
  std::mt19937 random;
  Hamiltonian hamiltonian;
  Amplitudes amplitudes{hamiltonian.spaces, "t", "T"}, residual{hamiltonian.spaces, "R1", "R2"};
  Program eq{"test", Program::Interruptible::yes};
  Tensor K = exchange_integrals(hamiltonian, eq);
  Stage stage{"test",
              {hamiltonian.factors, hamiltonian.fock, amplitudes.singles, amplitudes.doubles, residual.singles,
               residual.doubles},
              {eq}};
  Dense dense;

  explicit Problem(const Spaces& spaces) : random(1), hamiltonian(spaces) { set_up(); }
  /// Over random spaces, which are of spin orbitals if the seed is odd.
  Problem(int seed, bool mixed) : random(seed), hamiltonian(random_spaces(random, seed % 2 == 1)) {
    stage.mixed = mixed;
    set_up();
  }

  void load(Engine& engine) {
    engine.enter(stage);
    for (const Tensor& tensor : stage.held) dense.copy_to(engine, tensor);
  }

  double error(Engine& engine) {
    return std::max(dense.difference_from(engine, residual.singles), dense.difference_from(engine, residual.doubles));
  }

  /// Runs in fp64, and puts the doubles' residual in the place of the twin's. Returns how much they differed.
  double solve(const Machine& machine) {
    BlockEngine engine(world(), machine);
    load(engine);
    engine.run(eq, Precision::fp64);
    const double difference = dense.difference_from(engine, residual.doubles);
    engine.read(residual.doubles, whole(residual.doubles), dense.values(residual.doubles));
    engine.synchronize();
    return difference;
  }

  /// Once the twin has run. Checks a first run, and a later one in each precision of the stage.
  void expect_the_twin_and_the_plan(const Machine& machine) {
    SCOPED_TRACE(testing::Message() << machine.threads << " threads, " << machine.bytes_per_rank << " bytes");
    const StageEstimate planned = estimate(stage, machine);
    EXPECT_LE(planned.planned_bytes, machine.bytes_per_rank);
    BlockEngine engine(world(), machine);
    load(engine);
    const auto check = [&](Precision precision, const Work& work) {
      const double before = engine.flops();
      engine.run(eq, precision);
      EXPECT_LT(error(engine), precision == Precision::fp32 ? 1e-5 : 1e-13);
      EXPECT_EQ(engine.flops() - before, work.flops);
    };
    check(stage.mixed ? Precision::fp32 : Precision::fp64, planned.programs[0].first_run);
    check(Precision::fp64, planned.programs[0].fp64);
    if (stage.mixed) check(Precision::fp32, planned.programs[0].fp32);
  }

 private:
  void set_up() {
    record_residual(hamiltonian, K, amplitudes, residual, eq);
    for (const Tensor& tensor : stage.held) dense.randomize(tensor, random);
  }
};

inline void expect_to_be_stopped(Engine& engine, const Program& program) {
  try {
    engine.run(program, Precision::fp64);
    ADD_FAILURE() << "it ran to the end";
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::stopped);
  }
}

}  // namespace torcc::test
