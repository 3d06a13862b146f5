#include "tensor/space.hpp"

namespace torcc {
namespace {

void append(std::vector<Tile>& tiles, Tile tile, bool starts_segment) {
  tile.begin = tiles.empty() ? 0 : tiles.back().begin + tiles.back().size;
  tile.segment = tiles.empty() ? 0 : tiles.back().segment + (starts_segment ? 1 : 0);
  tiles.push_back(tile);
}

}  // namespace

Space::Space(const std::vector<Segment>& segments, Size largest_tile) {
  std::vector<Tile> tiles;
  for (const Segment& segment : segments) {
    const Size count = ceil_div(segment.size, largest_tile);
    for (Size n = 0; n < count; ++n) {
      append(tiles, {.size = share(segment.size, count, n).size(), .spin = segment.spin, .irrep = segment.irrep},
             n == 0);
    }
  }
  end_ = static_cast<int>(tiles.size());
  tiles_ = std::make_shared<const std::vector<Tile>>(std::move(tiles));
}

Space Space::join(const Space& front, const Space& back) {
  std::vector<Tile> tiles;
  for (const Space* part : {&front, &back}) {
    for (int n = part->first_; n < part->end_; ++n) {
      append(tiles, part->tile(n), n == part->first_ || part->tile(n).segment != part->tile(n - 1).segment);
    }
  }
  Space joined;
  joined.end_ = static_cast<int>(tiles.size());
  joined.tiles_ = std::make_shared<const std::vector<Tile>>(std::move(tiles));
  return joined;
}

Space Space::subspace(int first_tile, int end_tile) const {
  Space part = *this;
  part.first_ = first_tile;
  part.end_ = end_tile;
  return part;
}

Range Space::range() const {
  const auto edge = [&](int n) { return n == 0 ? 0 : tile(n - 1).begin + tile(n - 1).size; };
  return {edge(first_), edge(end_)};
}

std::vector<Segment> Space::segments() const {
  std::vector<Segment> found;
  for (int n = first_; n < end_; ++n) {
    if (n == first_ || tile(n).segment != tile(n - 1).segment) found.push_back({0, tile(n).spin, tile(n).irrep});
    found.back().size += tile(n).size;
  }
  return found;
}

bool Space::contains(const Space& part) const {
  return tiles_ == part.tiles_ && first_ <= part.first_ && part.end_ <= end_;
}

Spaces::Spaces(const Space& occupied, const Space& virtuals, Space auxiliary, bool spin_orbitals)
    : all(Space::join(occupied, virtuals)),
      occupied(all.subspace(0, occupied.tile_count())),
      virtuals(all.subspace(occupied.tile_count(), all.end_tile())),
      auxiliary(std::move(auxiliary)),
      spin_orbitals(spin_orbitals) {}

}  // namespace torcc
