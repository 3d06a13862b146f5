#include "plan/distribution.hpp"

#include <algorithm>
#include <map>
#include <queue>

#include "core/error.hpp"
#include "plan/process_grid.hpp"
#include "plan/scramble.hpp"

namespace torcc {
namespace {

using Places = std::vector<Distribution::Place>;

Places in_runs(const Shape& shape, int ranks) {
  const std::vector<Block> blocks = shape.stored_blocks();
  double total = 0;
  for (const Block& block : blocks) total += static_cast<double>(shape.volume(block));
  Places places;
  places.reserve(blocks.size());
  double before = 0;
  for (const Block& block : blocks) {
    const auto volume = static_cast<double>(shape.volume(block));
    places.push_back({block, static_cast<int>((before + 0.5 * volume) / total * ranks)});
    before += volume;
  }
  return places;
}

/// With the tiles of modes over the same space in rising order.
Block sorted_tiles(const Shape& shape, Block block) {
  for (int first = 0; first < shape.order(); ++first) {
    for (int second = first + 1; second < shape.order(); ++second) {
      if (shape.space(first) == shape.space(second) && block[first] > block[second]) {
        std::swap(block[first], block[second]);
      }
    }
  }
  return block;
}

/// Blocks that have one owner.
struct Family {
  std::vector<Block> blocks;
  Size volume = 0;
  std::uint64_t lot = 0;
};

std::vector<Family> families_of(const Shape& shape, int ranks) {
  const std::vector<Block> blocks = shape.stored_blocks();
  // A family has up to four blocks, so where there are few they would not even out.
  const bool are_many = std::ssize(blocks) >= 32 * Size{ranks};
  std::map<Block, std::size_t> numbers;
  std::vector<Family> families;
  for (const Block& block : blocks) {
    const auto [entry, is_new] = numbers.try_emplace(are_many ? sorted_tiles(shape, block) : block, families.size());
    if (is_new) families.push_back({.lot = scrambled(families.size())});
    families[entry->second].blocks.push_back(block);
    families[entry->second].volume += shape.volume(block);
  }
  return families;
}

/// The largest family first, each to the rank that has least.
Places scattered(const Shape& shape, int ranks) {
  std::vector<Family> families = families_of(shape, ranks);
  std::ranges::sort(families, {}, [](const Family& family) { return std::pair(-family.volume, family.lot); });
  using Load = std::tuple<Size, std::uint64_t, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int rank = 0; rank < ranks; ++rank) loads.emplace(0, scrambled(rank), rank);
  Places places;
  for (const Family& family : families) {
    const auto [load, lot, rank] = loads.top();
    loads.pop();
    loads.emplace(load + family.volume, lot, rank);
    for (const Block& block : family.blocks) places.push_back({block, rank});
  }
  std::ranges::sort(places, {}, [](const auto& place) { return std::pair(place.owner, place.block); });
  return places;
}

}  // namespace

Distribution::Distribution(const Shape& shape, int ranks, Ownership ownership)
    : shape_(shape), places_(ownership == Ownership::runs ? in_runs(shape, ranks) : scattered(shape, ranks)) {
  Size offset = 0;
  for (int number = 0; number < std::ssize(places_); ++number) {
    Place& place = places_[number];
    if (number > 0 && places_[number - 1].owner != place.owner) offset = 0;
    const Size elements = padded(shape.volume(place.block));
    place.offset = offset;
    offset += elements;
    largest_part_ = std::max(largest_part_, offset);
    largest_block_ = std::max(largest_block_, elements);
    numbers_.emplace_back(place.block, number);
  }
  if (ownership != Ownership::runs) std::ranges::sort(numbers_);
}

const Distribution::Place& Distribution::place(const Block& stored) const {
  const auto found = std::ranges::lower_bound(numbers_, stored, {}, &std::pair<Block, int>::first);
  TORCC_ASSERT(found != numbers_.end() && found->first == stored);
  return places_[found->second];
}

std::span<const Distribution::Place> Distribution::owned_by(int rank) const {
  return {std::ranges::lower_bound(places_, rank, {}, &Place::owner),
          std::ranges::upper_bound(places_, rank, {}, &Place::owner)};
}

Distributions::Distributions(const Machine& machine) : ranks_(machine.ranks) {
  if (machine.backend != Backend::scalapack && runs_in_lockstep(machine)) ownership_ = Ownership::scattered;
}

const Distribution& Distributions::of(const Shape& shape) {
  const auto found = std::ranges::find(known_, shape, &Distribution::shape);
  return found != known_.end() ? *found : known_.emplace_back(shape, ranks_, ownership_);
}

}  // namespace torcc
