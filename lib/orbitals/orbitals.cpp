#include "orbitals/orbitals.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace torcc {
namespace {

std::vector<Segment> segments(const Orbitals& orbitals, bool occupied) {
  std::vector<Segment> segments;
  for (const OrbitalGroup& group : orbitals.groups()) {
    const int spin = orbitals.spins.size() == 1 ? 0 : 1 - 2 * group.spin;
    if (group.occupied == occupied) segments.push_back({group.orbitals.size(), spin, group.irrep});
  }
  return segments;
}

/// From 1. The occupied orbitals come first, even where a virtual one lies lower.
Size number_by_energy(const OrbitalSet& set, Size orbital) {
  const Range space = orbital < set.occupied_range().end ? set.occupied_range() : set.virtual_range();
  Size number = space.begin + 1;
  for (Size other = space.begin; other < space.end; ++other) {
    if (std::pair(set.energies[other], other) < std::pair(set.energies[orbital], orbital)) ++number;
  }
  return number;
}

}  // namespace

std::vector<OrbitalGroup> Orbitals::groups() const {
  std::vector<OrbitalGroup> groups;
  Size coordinate = 0;
  for (const bool occupied : {true, false}) {
    for (int spin = 0; spin < std::ssize(spins); ++spin) {
      const OrbitalSet& set = spins[spin];
      const Range space = occupied ? set.occupied_range() : set.virtual_range();
      for (Size orbital = space.begin; orbital < space.end; ++orbital, ++coordinate) {
        if (orbital == space.begin || set.irreps[orbital] != set.irreps[orbital - 1]) {
          groups.push_back({spin, set.irreps[orbital], occupied, {orbital, orbital}, {coordinate, coordinate}});
        }
        ++groups.back().orbitals.end;
        ++groups.back().coordinates.end;
      }
    }
  }
  return groups;
}

std::vector<Segment> Orbitals::occupied_segments() const { return segments(*this, true); }
std::vector<Segment> Orbitals::virtual_segments() const { return segments(*this, false); }

std::vector<OrbitalPlace> Orbitals::places() const {
  std::vector<OrbitalPlace> places;
  for (const OrbitalGroup& group : groups()) {
    for (Size orbital = group.orbitals.begin; orbital < group.orbitals.end; ++orbital) {
      places.push_back({group.spin, orbital});
    }
  }
  return places;
}

std::string Orbitals::name(Size coordinate) const {
  const auto [spin, orbital] = places().at(coordinate);
  const OrbitalSet& set = spins[spin];
  std::string name = std::to_string(number_by_energy(set, orbital));
  if (spins.size() > 1) name += "ab"[spin];
  if (std::ranges::count(set.irreps, 0) < std::ssize(set.irreps)) name += fmt::format("({})", set.irreps[orbital]);
  return name;
}

}  // namespace torcc
