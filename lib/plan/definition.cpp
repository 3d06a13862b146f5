#include "plan/definition.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "plan/distribution.hpp"

namespace torcc {
namespace {

const Term& left_factor(const Tensor& defined) { return defined.definition()->left.terms[0]; }
const Term& right_factor(const Tensor& defined) { return defined.definition()->right.terms[0]; }

Indices those_in(Indices indices, const Term& term) {
  std::erase_if(indices, [&](const Index& index) { return position(term.indices, index) < 0; });
  return indices;
}

Axis summed_axis(const Tensor& defined) {
  const Indices summed = those_in(left_factor(defined).indices, right_factor(defined));
  return {summed, all_blocks(spaces_of(summed)), false};
}

Size largest_group(const Indices& indices) {
  Size elements = 1;
  for (const Index& index : indices) {
    Size largest = 0;
    for (int n = index.space.first_tile(); n < index.space.end_tile(); ++n) {
      largest = std::max(largest, index.space.tile(n).size);
    }
    elements *= largest;
  }
  return elements;
}

}  // namespace

Definition::Definition(const Tensor& defined)
    : defined_(defined),
      rows_(those_in(defined.defining_indices(), left_factor(defined))),
      columns_(those_in(defined.defining_indices(), right_factor(defined))),
      depth_(summed_axis(defined)),
      left_(left_factor(defined), depth_.indices(), rows_),
      right_(right_factor(defined), depth_.indices(), columns_) {
  // The product is then the row-major block itself.
  TORCC_ASSERT(letters(rows_) + letters(columns_) == letters(defined.defining_indices()));
}

std::pair<Block, Block> Definition::groups(const Block& block) const {
  std::pair<Block, Block> halves{};
  std::copy_n(block.begin(), rows_.size(), halves.first.begin());
  std::copy_n(block.begin() + std::ssize(rows_), columns_.size(), halves.second.begin());
  return halves;
}

bool Definition::meet(const Block& depth, const std::pair<Block, Block>& groups) const {
  return !left_.term.tensor.shape().vanishes(left_.block(depth, groups.first)) &&
         !right_.term.tensor.shape().vanishes(right_.block(depth, groups.second));
}

Definition::Axes Definition::axes(const Block& block) const {
  const auto halves = groups(block);
  std::vector<Block> depth;
  for (Size n = 0; n < depth_.groups().end; ++n) {
    if (meet(depth_.group(n), halves)) depth.push_back(depth_.group(n));
  }
  return {{rows_, {halves.first}, false}, {columns_, {halves.second}, false}, {depth_.indices(), depth, false}};
}

double Definition::multiply_adds(const Block& block) const {
  const Shape& shape = defined_.shape();
  Block segments{};
  for (int mode = 0; mode < shape.order(); ++mode) segments[mode] = shape.space(mode).tile(block[mode]).segment;
  const auto [known, is_new] = depth_by_segments_.try_emplace(segments);
  if (is_new) {
    const Axis depth = axes(block).depth;
    known->second = depth.size(depth.groups());
  }
  return static_cast<double>(known->second) * static_cast<double>(shape.volume(block));
}

Size Definition::largest_block() const { return padded(largest_group(defined_.defining_indices())); }

Size Definition::largest_factor() const {
  const Size edge = std::max(largest_group(rows_), largest_group(columns_));
  return padded(edge) * depth_.size(depth_.groups());
}

std::vector<Block> source_blocks(const MatrixForm& operand, const Block& first_group, const Block& second_group) {
  std::vector<Block> blocks;
  for (const MatrixTerm& term : operand.terms[0]) {
    const auto derivation = term.term.tensor.shape().derive(term.block(first_group, second_group));
    if (derivation && std::ranges::count(blocks, derivation->stored) == 0) blocks.push_back(derivation->stored);
  }
  return blocks;
}

}  // namespace torcc
