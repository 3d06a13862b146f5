#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "io/integrals.hpp"
#include "orbitals/orbitals.hpp"
#include "tensor/engine.hpp"

namespace torcc {

/// What loading will give and take, as far as the header shows it.
struct Outline {
  /// Of the Hamiltonian. They assume that the labels will pass against the integrals, estimate how the auxiliary
  /// functions divide among irreps, and keep every natural orbital, so with those they are only an upper bound.
  Spaces spaces;
  Orbitals orbitals;
  /// Every stage that a Loader enters.
  std::vector<Stage> stages;
  /// Lines for the log, as Loader::describe gives them.
  std::vector<std::string> description;
};

/// Reads nothing and needs no MPI. An impossible frozen core is bad input.
Outline outline(const IntegralsHeader& header, const OrbitalSettings& settings, int ranks);

using Fingerprint = std::array<std::uint64_t, 2>;

/// Takes a Hamiltonian from its file into an engine. It keeps tensors there, so the engine must enter no other stage
/// between the Loader's construction and the end of `load`. Afterwards the Loader may be dropped.
class Loader {
 public:
  /// Collective. Reads the factors once, to take the fingerprint, verify the symmetry labels and adapt the factors.
  Loader(const World& world, Engine& engine, const Integrals& integrals, const OrbitalSettings& settings);
  ~Loader();

  /// Of all that defines the amplitudes: the file's values, the frozen core, the labels in use and the natural
  /// orbitals' threshold. It is the same on any layout.
  [[nodiscard]] Fingerprint fingerprint() const;
  /// Collective. The orbitals of a fresh start: the semicanonical ones or, if the settings ask for them, frozen natural
  /// ones, which cost an MP2 calculation. All ranks get the same bits.
  Orbitals make_orbitals();

  /// Those of the Hamiltonian that `load` would return.
  [[nodiscard]] Spaces spaces(const Orbitals& orbitals) const;
  /// Collective. `orbitals` come from `make_orbitals`, or from a checkpoint of the same fingerprint. It leaves the
  /// engine in a stage that holds the Hamiltonian.
  Hamiltonian load(const Orbitals& orbitals);

  /// Lines for the log: the spaces, the frozen orbitals, the symmetry or why there is none, the ROHF convention.
  [[nodiscard]] std::vector<std::string> describe(const Orbitals& orbitals) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace torcc
