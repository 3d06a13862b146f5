#pragma once

#include <gtest/gtest.h>

#include "core/error.hpp"
#include "methods/energy.hpp"
#include "methods/residual.hpp"
#include "support/dense.hpp"
#include "support/random_spaces.hpp"

namespace torcc::test {

/// Random amplitudes and a Hamiltonian, and the CCSD residual, whose lines use every feature of the language.
struct Problem {
  std::mt19937 random;
  Hamiltonian hamiltonian;
  Amplitudes amplitudes, residual;
  Program eq{"test", Program::Interruptible::yes};
  Stage stage;
  Dense dense;

  Problem(int seed, bool mixed)
      : random(seed),
        hamiltonian(random_spaces(random, seed % 2 == 1)),
        amplitudes(hamiltonian.spaces, "t", "T"),
        residual(hamiltonian.spaces, "R1", "R2") {
    record_residual(hamiltonian, exchange_integrals(hamiltonian, eq), amplitudes, residual, eq);
    stage = {"test",
             {hamiltonian.factors, hamiltonian.fock, amplitudes.singles, amplitudes.doubles, residual.singles,
              residual.doubles},
             {eq},
             mixed};
    for (const Tensor& tensor : stage.held) dense.randomize(tensor, random);
  }

  void load(Engine& engine) {
    engine.enter(stage);
    for (const Tensor& tensor : stage.held) dense.copy_to(engine, tensor);
  }

  double error(Engine& engine) {
    return std::max(dense.difference_from(engine, residual.singles), dense.difference_from(engine, residual.doubles));
  }
};

/// The CCSD residual over given spaces, as a stage.
struct ResidualStage {
  Hamiltonian hamiltonian;
  Amplitudes amplitudes{hamiltonian.spaces, "t", "T"}, residual{hamiltonian.spaces, "R1", "R2"};
  Program eq{"test"};
  Tensor K = exchange_integrals(hamiltonian, eq);
  Stage stage{"test",
              {hamiltonian.factors, hamiltonian.fock, amplitudes.singles, amplitudes.doubles, residual.singles,
               residual.doubles},
              {eq}};

  explicit ResidualStage(const Spaces& spaces) : hamiltonian(spaces) {
    record_residual(hamiltonian, K, amplitudes, residual, eq);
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
