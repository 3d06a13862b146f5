#pragma once

#include "tensor/space.hpp"

namespace torcc {

/// Smaller tiles even out better, and larger ones have less overhead.
enum class TileSize { small, medium, large };

/// Tiles the spaces so that `ranks` ranks get even shares of blocks that still pack well. Spin orbitals are those
/// whose segments have spins.
Spaces tile_spaces(const std::vector<Segment>& occupied, const std::vector<Segment>& virtuals,
                   const std::vector<Segment>& auxiliary, int ranks, TileSize size = TileSize::medium);

}  // namespace torcc
