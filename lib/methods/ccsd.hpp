#pragma once

#include <memory>

#include "methods/convergence.hpp"
#include "methods/diis.hpp"
#include "methods/mp2.hpp"

namespace torcc {

/// Solves the CCSD equations from whatever the amplitudes hold. The caller loops over `iterate` until `judge` says
/// otherwise. Between iterations the whole state is the amplitudes, the history and the DIIS space.
class Ccsd {
 public:
  Ccsd(const Hamiltonian& hamiltonian, const Amplitudes& amplitudes, const CcsdSettings& settings);
  ~Ccsd();

  /// Holds the Hamiltonian, the amplitudes and the DIIS space. Its program "integrals" runs once, and "energy" in the
  /// call of that name; the others run in each iteration. The calls below need the engine in this stage.
  [[nodiscard]] const Stage& stage() const;
  /// If interrupted, it leaves the state as it was.
  const Iteration& iterate(Engine& engine);
  /// The last iteration's, divided into parts as the present amplitudes divide it.
  CorrelationEnergy energy(Engine& engine);

  std::vector<Iteration>& history();
  Diis& diis();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace torcc
