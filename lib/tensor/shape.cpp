#include "tensor/shape.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace torcc {
namespace {

Block permuted(const Block& block, const Permutation& permutation) {
  Block image{};
  for (int n = 0; n < max_order; ++n) image[n] = block[permutation.source[n]];
  return image;
}

Permutation as_permutation(const Indices& modes, const ExchangeSymmetry& symmetry) {
  Permutation permutation{.sign = symmetry.sign};
  const Indices image = symmetry.exchange.applied_to(modes);
  for (std::size_t n = 0; n < modes.size(); ++n) {
    permutation.source[n] = position(modes, image[n]);
    TORCC_ASSERT(permutation.source[n] >= 0 && image[n].space == modes[n].space);
  }
  return permutation;
}

std::vector<Permutation> generate(const std::vector<Permutation>& generators) {
  std::vector<Permutation> group{Permutation{}};
  for (std::size_t known = 0; known < group.size(); ++known) {
    for (const Permutation& generator : generators) {
      const Permutation product{permuted(group[known].source, generator), group[known].sign * generator.sign};
      if (std::ranges::find(group, product) == group.end()) group.push_back(product);
    }
  }
  return group;
}

}  // namespace

Shape::Shape(const Indices& modes, const std::vector<Symmetry>& symmetries) {
  TORCC_ASSERT(modes.size() <= max_order);
  for (const Index& mode : modes) modes_.push_back(mode.space);
  std::vector<Permutation> generators;
  for (const Symmetry& symmetry : symmetries) {
    if (const auto* spins = std::get_if<SpinConservation>(&symmetry)) {
      auto& rule = spin_rules_.emplace_back();
      for (const Index& index : spins->in) rule.at(position(modes, index)) = 1;
      for (const Index& index : spins->out) rule.at(position(modes, index)) = -1;
    } else {
      generators.push_back(as_permutation(modes, std::get<ExchangeSymmetry>(symmetry)));
    }
  }
  group_ = generate(generators);
}

bool Shape::vanishes(const Block& block) const {
  int irrep = 0;
  for (int n = 0; n < order(); ++n) irrep ^= modes_[n].tile(block[n]).irrep;
  if (irrep != 0) return true;
  for (const auto& rule : spin_rules_) {
    int spin = 0;
    for (int n = 0; n < order(); ++n) spin += rule[n] * modes_[n].tile(block[n]).spin;
    if (spin != 0) return true;
  }
  return false;
}

bool Shape::is_stored(const Block& block) const {
  return !vanishes(block) && std::ranges::none_of(group_, [&](const auto& p) { return permuted(block, p) > block; });
}

std::optional<Derivation> Shape::derive(const Block& block) const {
  if (vanishes(block)) return std::nullopt;
  const Permutation& best = *std::ranges::max_element(group_, {}, [&](const auto& p) { return permuted(block, p); });
  Derivation derivation{.stored = permuted(block, best), .sign = best.sign};
  const Extents stored_strides = strides(derivation.stored);
  for (int n = 0; n < max_order; ++n) derivation.strides[best.source[n]] = stored_strides[n];
  return derivation;
}

int Shape::multiplicity(const Block& block) const {
  const auto fixing = std::ranges::count_if(group_, [&](const auto& p) { return permuted(block, p) == block; });
  return static_cast<int>(std::ssize(group_) / fixing);
}

std::vector<Block> Shape::stored_blocks() const {
  std::vector<Block> blocks = all_blocks(modes_);
  std::erase_if(blocks, [&](const Block& block) { return !is_stored(block); });
  return blocks;
}

Extents Shape::extents(const Block& block) const {
  Extents sizes{1, 1, 1, 1};
  for (int n = 0; n < order(); ++n) sizes[n] = modes_[n].tile(block[n]).size;
  return sizes;
}

Extents Shape::strides(const Block& block) const {
  const Extents sizes = extents(block);
  return {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
}

Size Shape::volume(const Block& block) const {
  const Extents sizes = extents(block);
  return sizes[0] * sizes[1] * sizes[2] * sizes[3];
}

std::vector<Block> all_blocks(const std::vector<Space>& spaces) {
  std::vector<Block> blocks{Block{}};
  for (std::size_t mode = 0; mode < spaces.size(); ++mode) {
    std::vector<Block> longer;
    for (Block block : blocks) {
      for (block[mode] = spaces[mode].first_tile(); block[mode] < spaces[mode].end_tile(); ++block[mode]) {
        longer.push_back(block);
      }
    }
    blocks = std::move(longer);
  }
  return blocks;
}

}  // namespace torcc
