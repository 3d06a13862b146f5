#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/size.hpp"

namespace torcc {

/// 1 or 0 for each alpha orbital, and for each beta orbital.
using Occupation = std::array<std::vector<int>, 2>;

/// The occupied orbitals of each spin, counted from 1.
using OrbitalLists = std::array<std::vector<Size>, 2>;

/// Reads the `occupation` key: `1-3,7 / 1,2`, or one list for both spins. Nothing if the text is blank.
std::optional<OrbitalLists> parse_occupation(std::string_view text);

/// Bad input unless the lists hold `electrons` orbitals, none beyond `orbitals`.
Occupation to_occupation(const OrbitalLists& lists, Size orbitals, Size electrons);

/// One spin's occupied orbitals, or both spins', as the key takes them.
std::string list_orbitals(const std::vector<int>& occupation);
std::string list_orbitals(const Occupation& occupation);

}  // namespace torcc
