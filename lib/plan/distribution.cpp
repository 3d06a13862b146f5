#include "plan/distribution.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace torcc {

Distribution::Distribution(const Shape& shape, int ranks) : shape_(shape) {
  const std::vector<Block> blocks = shape.stored_blocks();
  double total = 0;
  for (const Block& block : blocks) total += static_cast<double>(shape.volume(block));
  double before = 0;
  Size offset = 0;
  for (const Block& block : blocks) {
    const Size volume = shape.volume(block);
    const int owner = static_cast<int>((before + 0.5 * static_cast<double>(volume)) / total * ranks);
    if (!places_.empty() && places_.back().owner != owner) offset = 0;
    places_.push_back({block, owner, offset});
    offset += padded(volume);
    before += static_cast<double>(volume);
    largest_part_ = std::max(largest_part_, offset);
    largest_block_ = std::max(largest_block_, padded(volume));
  }
}

const Distribution::Place& Distribution::place(const Block& stored) const {
  const auto found = std::ranges::lower_bound(places_, stored, {}, &Place::block);
  TORCC_ASSERT(found != places_.end() && found->block == stored);
  return *found;
}

std::span<const Distribution::Place> Distribution::owned_by(int rank) const {
  return {std::ranges::lower_bound(places_, rank, {}, &Place::owner),
          std::ranges::upper_bound(places_, rank, {}, &Place::owner)};
}

const Distribution& Distributions::of(const Shape& shape) {
  const auto found = std::ranges::find(known_, shape, &Distribution::shape);
  return found != known_.end() ? *found : known_.emplace_back(shape, ranks_);
}

}  // namespace torcc
