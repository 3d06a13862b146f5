#include "plan/tiling.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace torcc {
namespace {

Size total(const std::vector<Segment>& segments) {
  Size size = 0;
  for (const Segment& segment : segments) size += segment.size;
  return size;
}

}  // namespace

Spaces tile_spaces(const std::vector<Segment>& occupied, const std::vector<Segment>& virtuals,
                   const std::vector<Segment>& auxiliary, int ranks, TileSize size) {
  // A block of amplitudes should fit the second cache, and each side of the process grid wants a few tiles of either
  // kind. Virtual tiles are the contiguous runs of every move, so they shrink last. Some hundreds of tile pairs
  // serve any grid, and planning takes time with their square.
  const auto grid_side = static_cast<Size>(std::ceil(std::sqrt(ranks)));
  const Size occupied_tile = std::clamp<Size>(ceil_div(total(occupied), std::min<Size>(2 * grid_side, 10)), 6, 12);
  const Size virtual_tile = std::clamp<Size>(ceil_div(total(virtuals), std::min<Size>(2 * grid_side, 40)), 16, 32);
  const Size auxiliary_tile = 128;
  const auto scaled = [&](Size edge) { return edge * std::array{4, 6, 9}[static_cast<int>(size)] / 6; };
  const auto has_spin = [](const Segment& segment) { return segment.spin != 0; };
  return {Space(occupied, scaled(occupied_tile)), Space(virtuals, scaled(virtual_tile)),
          Space(auxiliary, auxiliary_tile),
          std::ranges::any_of(occupied, has_spin) || std::ranges::any_of(virtuals, has_spin)};
}

}  // namespace torcc
