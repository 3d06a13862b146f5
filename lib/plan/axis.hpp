#pragma once

#include "tensor/tensor.hpp"

namespace torcc {

/// Which elements of a pair of indices (x, y) a matrix keeps. A product whose operands are symmetric under swapping
/// all pairs at once is the sum of an even and an odd product, each an eighth of its size.
enum class Parity {
  none,  ///< All; also for indices that are not paired.
  even,  ///< x >= y
  odd,   ///< x > y
};

/// One dimension of a matrix product: some indices, fused. It is a sequence of groups, each a tile of every index,
/// with its elements in row-major order.
class Axis {
 public:
  Axis() = default;
  Axis(Indices indices, std::vector<Block> groups, bool paired);

  [[nodiscard]] const Indices& indices() const { return indices_; }
  [[nodiscard]] const Block& group(Size number) const { return groups_[number]; }
  [[nodiscard]] Range groups() const { return {0, std::ssize(groups_)}; }
  /// Whether a group pairs a tile with itself, and so is packed as a triangle.
  [[nodiscard]] bool is_diagonal(Size number) const { return paired_ && groups_[number][0] == groups_[number][1]; }
  /// The number of elements in a range of groups.
  [[nodiscard]] Size size(Range groups, Parity parity = Parity::none) const {
    const std::vector<Size>& offsets = offsets_[static_cast<int>(parity)];
    return offsets[groups.end] - offsets[groups.begin];
  }
  /// The most elements in one group.
  [[nodiscard]] Size largest_group(Parity parity = Parity::none) const;
  /// Cuts `groups` into nearly equal runs of at most `limit` elements, or of one group.
  [[nodiscard]] std::vector<Range> cut(Range groups, Size limit) const;
  [[nodiscard]] Axis reordered(const std::vector<Size>& order) const;

 private:
  Indices indices_;
  std::vector<Block> groups_;
  bool paired_ = false;
  std::array<std::vector<Size>, 3> offsets_;
};

/// Some groups of an axis.
struct Side {
  const Axis* axis = nullptr;
  Range groups;
};

inline Range single(Size group) { return {group, group + 1}; }

/// A term of an operand or of the result, seen as a matrix over two axes.
struct MatrixTerm {
  Term term;
  /// For each mode, the axis (0 or 1) and the place in it.
  std::array<std::pair<int, int>, max_order> modes{};
  /// For each axis, whether the term leaves out the elements that pair an orbital with itself.
  std::array<bool, 2> skips_diagonal{};

  MatrixTerm(Term term, const Indices& first_axis, const Indices& second_axis, std::array<bool, 2> skips_diagonal = {});
  [[nodiscard]] Block block(const Block& first_group, const Block& second_group) const;
};

std::vector<Space> spaces_of(const Indices& indices);

}  // namespace torcc
