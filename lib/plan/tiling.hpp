#pragma once

#include "tensor/space.hpp"

namespace torcc {

/// Tiles the spaces so that `ranks` ranks get even shares of blocks that still pack well. Spin orbitals are those
/// whose segments have spins.
Spaces tile_spaces(const std::vector<Segment>& occupied, const std::vector<Segment>& virtuals,
                   const std::vector<Segment>& auxiliary, int ranks);

}  // namespace torcc
