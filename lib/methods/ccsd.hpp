#pragma once

#include <memory>

#include "methods/diis.hpp"
#include "methods/mp2.hpp"

namespace torcc {

struct CcsdSettings {
  double energy_tolerance = 1e-8, amplitude_tolerance = 1e-6;
  int max_iterations = 100;
  int diis_size = 8;  ///< Below 2 there is no extrapolation.
  double level_shift = 0;
  bool mixed = true;
};

struct Iteration {
  double energy = 0;  ///< The correlation energy of the amplitudes that it ended with.
  double energy_change = 0;
  double step_norm = 0;
  Precision precision = Precision::fp64;
  double seconds = 0, flops = 0;
};

enum class Verdict { iterating, converged, diverged, out_of_iterations };

/// Judges a history, which may come from a checkpoint, without any tensor.
Verdict judge(const std::vector<Iteration>& history, const CcsdSettings& settings);
/// From the rate of convergence so far; nothing until there is one.
std::optional<int> iterations_left(const std::vector<Iteration>& history, const CcsdSettings& settings);

/// Solves the CCSD equations from whatever the amplitudes hold. The caller loops over `iterate` until `judge` says
/// otherwise. Between iterations the whole state is the amplitudes, the history and the DIIS space.
class Ccsd {
 public:
  Ccsd(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const CcsdSettings& settings);
  ~Ccsd();

  /// Holds the Hamiltonian, the amplitudes and the DIIS space. Its programs are "integrals", run once, and "residual"
  /// and "energy", run in each iteration. The calls below need the engine in this stage.
  [[nodiscard]] const Stage& stage() const;
  /// If interrupted, it leaves the state as it was.
  const Iteration& iterate(Engine& engine);
  /// Of the present amplitudes.
  CorrelationEnergy energy(Engine& engine);

  std::vector<Iteration>& history();
  Diis& diis();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace torcc
