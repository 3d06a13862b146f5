#include "methods/ccsd.hpp"

#include <cmath>

#include "core/stopwatch.hpp"
#include "methods/residual.hpp"

namespace torcc {
namespace {

enum class Update { jacobi, gauss_seidel };

/// step = -residual / (gap + shift); the two may be the same tensors. Gauss-Seidel changes the singles' residual.
void record_step(const Hamiltonian& hamiltonian, const Amplitudes& step, const Amplitudes& residual, double shift,
                 Update update, const Program& eq) {
  const auto [i, j, k, l, a, b, c, d, p, q, Q] = Letters(hamiltonian.spaces);
  const Levels& e = hamiltonian.levels;
  eq(step.doubles(i, a, j, b)) = residual.doubles(i, a, j, b) / (e(i) + e(j) - e(a) - e(b) + -shift);
  if (update == Update::gauss_seidel) record_singles_response(hamiltonian, step.doubles, residual.singles, eq);
  eq(step.singles(i, a)) = residual.singles(i, a) / (e(i) - e(a) + -shift);
}

/// Turns the residual into the step, and returns the squared norm of the unshifted step.
Scalar record_update(const Hamiltonian& hamiltonian, const Amplitudes& residual, double shift, const Program& eq) {
  const Letters letters(hamiltonian.spaces);
  if (shift == 0) {
    record_step(hamiltonian, residual, residual, 0, Update::gauss_seidel, eq);
    return record_overlap(letters, residual, residual, eq);
  }
  const Amplitudes unshifted(hamiltonian.spaces, "dt", "dT");
  record_step(hamiltonian, unshifted, residual, 0, Update::jacobi, eq);
  Scalar squared_norm = record_overlap(letters, unshifted, unshifted, eq);
  record_step(hamiltonian, residual, residual, shift, Update::gauss_seidel, eq);
  return squared_norm;
}

}  // namespace

struct Ccsd::State {
  State(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const CcsdSettings& settings)
      : settings(settings),
        amplitudes(amplitudes),
        step(hamiltonian.spaces, "R1", "R2"),
        diis(hamiltonian.spaces, settings.diis_size, settings.mixed ? Precision::fp32 : Precision::fp64),
        K(exchange_integrals(hamiltonian, integrals)),
        fock(record_residual(hamiltonian, K, amplitudes, step, residual, precise)),
        lagrangian(hamiltonian, amplitudes, step, K, fock.F, precise),
        squared_norm(record_update(hamiltonian, step, settings.level_shift, update)),
        expression(hamiltonian, amplitudes, K, EnergyExpression::Order::all, energy),
        stage{"CCSD", diis.tensors(), {integrals, residual, precise, update, energy}, settings.mixed} {
    stage.held.insert(stage.held.end(), {hamiltonian.factors, hamiltonian.fock, K, fock.F, fock.Gv, fock.Go,
                                         amplitudes.singles, amplitudes.doubles, step.singles, step.doubles});
  }

  CcsdSettings settings;
  Amplitudes amplitudes;
  Amplitudes step;  ///< The residual, until `update` has run.
  Diis diis;
  Program integrals{"integrals"}, energy{"energy"};
  Program residual{"residual", Program::Interruptible::yes}, precise{"fp64 terms", Program::Interruptible::yes},
      update{"step", Program::Interruptible::yes};
  Tensor K;
  DressedFock fock;
  Lagrangian lagrangian;
  Scalar squared_norm;
  EnergyExpression expression;
  Stage stage;
  std::vector<Iteration> history;
  bool has_integrals = false;

  void make_integrals(Engine& engine) {
    if (!has_integrals) engine.run(integrals, Precision::fp64);
    has_integrals = true;
  }
};

Ccsd::Ccsd(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const CcsdSettings& settings)
    : state_(std::make_unique<State>(hamiltonian, amplitudes, settings)) {}

Ccsd::~Ccsd() = default;

const Stage& Ccsd::stage() const { return state_->stage; }
std::vector<Iteration>& Ccsd::history() { return state_->history; }
Diis& Ccsd::diis() { return state_->diis; }

CorrelationEnergy Ccsd::energy(Engine& engine) {
  state_->make_integrals(engine);
  engine.run(state_->energy, Precision::fp64);
  return state_->expression.value().adjusted_to(state_->history.back().energy);
}

const Iteration& Ccsd::iterate(Engine& engine) {
  State& state = *state_;
  const Stopwatch stopwatch;
  const double flops_before = engine.flops();
  state.make_integrals(engine);

  Iteration iteration{.precision = next_precision(state.history, state.settings)};
  engine.run(state.residual, iteration.precision);
  engine.run(state.precise, Precision::fp64);
  engine.run(state.update, iteration.precision);
  iteration.step_norm = std::sqrt(state.squared_norm.value());
  state.diis.advance(engine, state.amplitudes, state.step);
  iteration.energy = state.lagrangian.value();
  iteration.energy_change =
      state.history.empty() ? state.lagrangian.correction() : iteration.energy - state.history.back().energy;
  iteration.flops = engine.flops() - flops_before;
  iteration.seconds = stopwatch.seconds();
  return state.history.emplace_back(iteration);
}

}  // namespace torcc
