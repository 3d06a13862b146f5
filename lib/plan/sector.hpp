#pragma once

#include "plan/axis.hpp"

namespace torcc {

/// Ranges of groups along the three axes of result[rows, columns] += left[rows, depth] right[depth, columns].
struct Brick {
  Range rows, columns, depth;
  [[nodiscard]] bool empty() const { return rows.empty() || columns.empty() || depth.empty(); }
};

/// One dense matrix product of a line: the groups that symmetry lets meet.
class Sector {
 public:
  /// `needed` is row-major over groups: whether that part of the product reaches a stored block.
  Sector(Axis rows, Axis columns, Axis depth, std::vector<Parity> parities, const std::vector<bool>& needed);

  Axis rows, columns, depth;
  std::vector<Parity> parities;
  /// Whether the right operand is a defined, symmetric matrix. One stored panel then serves for its mirror image too.
  bool mirrored = false;

  /// Leaves out the right operand where the depth group is before the column group.
  void keep_lower_triangle();
  [[nodiscard]] Brick whole() const { return {rows.groups(), columns.groups(), depth.groups()}; }
  [[nodiscard]] bool needed(Size row, Size column) const { return needed_rows(single(row), column) > 0; }
  [[nodiscard]] Size first_depth(Size column) const { return first_depth_[column]; }

  /// The smallest brick with the same work.
  [[nodiscard]] Brick trimmed(Brick brick) const;
  /// Large dense bricks that make up exactly the needed work.
  [[nodiscard]] std::vector<Brick> dense_bricks(const Brick& brick) const;
  [[nodiscard]] double multiply_adds(const Brick& brick) const;

  /// The elements of a panel over two of its axes, with all parities.
  [[nodiscard]] Size panel_size(const Axis& first, Range first_groups, const Axis& second, Range second_groups) const;
  [[nodiscard]] Size result_size(const Brick& brick) const {
    return panel_size(rows, brick.rows, columns, brick.columns);
  }

 private:
  [[nodiscard]] Size needed_rows(Range groups, Size column, Parity parity = Parity::none) const;
  void add_dense_bricks(Brick brick, std::vector<Brick>& bricks) const;

  /// By parity: down each column, running sums of the elements in needed row groups.
  std::array<std::vector<Size>, 3> needed_above_;
  std::vector<Size> first_depth_;
};

}  // namespace torcc
