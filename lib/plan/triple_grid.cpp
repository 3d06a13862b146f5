#include "plan/triple_grid.hpp"

#include <algorithm>

#include "core/within.hpp"

namespace torcc::triple {
namespace {

std::vector<Stretch> cut_into_tiles(const Space& space) {
  std::vector<Stretch> tiles;
  for (const Stretch& segment : stretches(space, space.range())) {
    in_pieces(segment.range.size(), lane_count, [&](Range piece) {
      tiles.push_back({within(segment.range, piece), segment.tile});
    });
  }
  std::ranges::stable_sort(tiles, std::greater(), [](const Stretch& tile) { return tile.range.size(); });
  return tiles;
}

std::vector<Range> cut_into_chunks(Range all) {
  const Size count = ceil_div(all.size(), all.size() <= largest_single_chunk ? largest_single_chunk : largest_chunk);
  std::vector<Range> chunks;
  chunks.reserve(count);
  for (Size n = 0; n < count; ++n) chunks.push_back(within(all, share(all.size(), count, n)));
  return chunks;
}

std::vector<Three> descending_triples(Size count) {
  std::vector<Three> triples;
  for (int x = 0; x < count; ++x) {
    for (int y = 0; y <= x; ++y) {
      for (int z = 0; z <= y; ++z) triples.push_back({x, y, z});
    }
  }
  return triples;
}

bool all_equal(const Three& tiles) { return tiles[0] == tiles[1] && tiles[1] == tiles[2]; }

}  // namespace

std::vector<Stretch> stretches(const Space& space, Range within) {
  std::vector<Stretch> found;
  for (int first = space.first_tile(), end = first; first < space.end_tile(); first = end) {
    while (end < space.end_tile() && space.tile(end).segment == space.tile(first).segment) ++end;
    const Range segment = space.subspace(first, end).range();
    const Range part{std::max(segment.begin, within.begin), std::min(segment.end, within.end)};
    if (!part.empty()) found.push_back({part, first});
  }
  return found;
}

Grid::Grid(const TripleSum& sum)
    : antisymmetric_(sum.antisymmetric),
      tiles_(cut_into_tiles(sum.outer[0].space)),
      chunks_(cut_into_chunks(sum.inner[0].space.range())),
      tile_triples_(descending_triples(std::ssize(tiles_))),
      chunk_triples_(descending_triples(std::ssize(chunks_))) {
  for (Three& tiles : tile_triples_) {
    // The last tile is the largest, so it fills the lanes best; but one that is repeated fills only half of them.
    const Three turned{tiles[2], tiles[1], tiles[0]};
    if (pair_count(turned) < pair_count(tiles)) tiles = turned;
    first_tasks_.push_back(first_tasks_.back() + pair_count(tiles));
  }
}

Size Grid::longest_chunk() const {
  Size most = 0;
  for (const Range& chunk : chunks_) most = std::max(most, chunk.size());
  return most;
}

Cell Grid::cell(Size tile_triple, Size chunk_triple) const {
  const Size before = chunk_triple * first_tasks_.back();
  return {tile_triples_[tile_triple],
          chunk_triples_[chunk_triple],
          {before + first_tasks_[tile_triple], before + first_tasks_[tile_triple + 1]}};
}

Cell Grid::cell_of(Size task) const {
  const auto after = std::ranges::upper_bound(first_tasks_, task % first_tasks_.back());
  return cell(after - first_tasks_.begin() - 1, task / first_tasks_.back());
}

int Grid::pair_count(const Three& tiles) const {
  const auto within = [&](int count) { return static_cast<int>(triangle(antisymmetric_ ? count - 1 : count)); };
  const int count = size(tiles[0]);
  if (all_equal(tiles)) return within(count / 2) + within(count - count / 2);
  return tiles[0] == tiles[1] ? within(count) : count * size(tiles[1]);
}

// Of three coordinates from one tile, two lie in the same half: pairs within the halves are enough.
std::vector<Pair> Grid::pairs(const Three& tiles) const {
  const int half = size(tiles[0]) / 2;
  std::vector<Pair> found;
  for (int x = 0; x < size(tiles[0]); ++x) {
    const int end = tiles[0] != tiles[1] ? size(tiles[1]) : x + (antisymmetric_ ? 0 : 1);
    for (int y = all_equal(tiles) && x >= half ? half : 0; y < end; ++y) found.push_back({x, y});
  }
  return found;
}

Lanes Grid::multiplicities(const Three& tiles, Pair pair) const {
  const auto [x, y] = pair;
  const int half = size(tiles[2]) / 2;
  Lanes counts{};
  for (int z = 0; z < size(tiles[2]); ++z) {
    const bool in_other_half = all_equal(tiles) && (z >= half) != (y >= half);
    if (tiles[2] == tiles[1] && z > y && !in_other_half) continue;
    const int equalities = (tiles[0] == tiles[1] && x == y) + (tiles[1] == tiles[2] && y == z);
    if (equalities == 0 || !antisymmetric_) counts[z] = std::array{6, 3, 1}[equalities];
  }
  return counts;
}

std::vector<Three> Grid::arrangements(const Three& chunks) const {
  std::vector<Three> orders;
  Three order = chunks;
  do {
    if (!antisymmetric_ || order[1] >= order[2]) orders.push_back(order);
  } while (std::ranges::prev_permutation(order).found);
  return orders;
}

}  // namespace torcc::triple
