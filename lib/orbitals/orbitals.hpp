#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "methods/mp2.hpp"
#include "plan/tiling.hpp"

namespace torcc {

/// The job's keys that decide which orbitals are correlated, and how they are tiled.
struct OrbitalSettings {
  std::optional<int> frozen_core = 0;  ///< Nothing for `auto`.
  bool symmetry = true;
  double fno_threshold = 0;  ///< 0 for no natural orbitals.
  TileSize tile_size = TileSize::medium;
};

/// One spin's semicanonical orbitals: the frozen core by energy, then the correlated occupied ones, then the virtual
/// ones, both by irrep and within it by energy. Natural orbitals that were dropped are absent.
struct OrbitalSet {
  Matrix rotation;  ///< [orbital, orbital of the file]
  std::vector<double> energies;
  std::vector<int> irreps;  ///< All 0 without symmetry.
  Size frozen = 0;
  Size occupied = 0;  ///< Correlated ones only.

  [[nodiscard]] Range occupied_range() const { return {frozen, frozen + occupied}; }
  [[nodiscard]] Range virtual_range() const { return {frozen + occupied, rotation.rows}; }
  bool operator==(const OrbitalSet&) const = default;
};

/// An orbital's place in Orbitals.
struct OrbitalPlace {
  int spin = 0;
  Size orbital = 0;
};

/// The correlated orbitals of one segment.
struct OrbitalGroup {
  int spin = 0, irrep = 0;  ///< `spin` is a place in Orbitals::spins.
  bool occupied = false;
  Range orbitals;     ///< In that spin's OrbitalSet.
  Range coordinates;  ///< In Spaces::all.
};

/// The orbitals that amplitudes refer to, as plain data that a checkpoint can store.
struct Orbitals {
  std::vector<OrbitalSet> spins;  ///< One for RHF, else alpha and beta.
  /// If the virtual orbitals are frozen natural ones: MP2 before any was dropped. This less MP2 in these orbitals is
  /// the correction for those dropped.
  std::optional<CorrelationEnergy> full_mp2;

  /// Occupied, then virtual; within those alpha, then beta; within those by irrep. Empty ones are left out.
  [[nodiscard]] std::vector<OrbitalGroup> groups() const;
  [[nodiscard]] std::vector<Segment> occupied_segments() const;
  [[nodiscard]] std::vector<Segment> virtual_segments() const;
  /// By coordinate of Spaces::all.
  [[nodiscard]] std::vector<OrbitalPlace> places() const;
  /// For a coordinate of Spaces::all: the orbital's number by energy, from 1 and counting the frozen core, with its
  /// spin and irrep where there are any, as "5", "5a" or "5b(3)".
  [[nodiscard]] std::string name(Size coordinate) const;
};

}  // namespace torcc
