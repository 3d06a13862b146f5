#pragma once

#include <map>

#include "plan/product_form.hpp"

namespace torcc {

/// How a block of a defined tensor is computed: block[rows, columns] = left[depth, rows]^T right[depth, columns].
class Definition {
 public:
  explicit Definition(const Tensor& defined);

  /// The axes of one block's product; rows and columns have one group each.
  struct Axes {
    Axis rows, columns, depth;
  };
  [[nodiscard]] Axes axes(const Block& block) const;
  [[nodiscard]] const MatrixTerm& left() const { return left_; }
  [[nodiscard]] const MatrixTerm& right() const { return right_; }

  [[nodiscard]] double multiply_adds(const Block& block) const;
  /// Bounds, in elements, over all blocks.
  [[nodiscard]] Size largest_block() const;
  [[nodiscard]] Size largest_factor() const;

 private:
  [[nodiscard]] std::pair<Block, Block> groups(const Block& block) const;
  [[nodiscard]] bool meet(const Block& depth, const std::pair<Block, Block>& groups) const;

  Tensor defined_;
  Indices rows_, columns_;
  Axis depth_;
  MatrixTerm left_, right_;
  /// Whether tiles meet depends on their segments alone, and large jobs have millions of blocks.
  mutable std::map<Block, Size> depth_by_segments_;
};

/// The distinct stored blocks that one piece of an operand derives from.
std::vector<Block> source_blocks(const MatrixForm& operand, const Block& first_group, const Block& second_group);

}  // namespace torcc
