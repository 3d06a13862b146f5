#pragma once

#include "plan/axis.hpp"

namespace torcc {

/// The matrices of result = left right.
enum class Role { left, right, result };
inline constexpr std::array all_roles{Role::left, Role::right, Role::result};
inline constexpr std::array operand_roles{Role::left, Role::right};

/// One value for each axis of a product.
template <class Value>
struct ByAxis {
  Value rows{}, columns{}, depth{};

  /// Those of a matrix's rows and columns.
  [[nodiscard]] std::pair<Value, Value> of(Role role) const {
    return {role == Role::right ? depth : rows, role == Role::left ? depth : columns};
  }
  /// That of the axis that a matrix lacks.
  [[nodiscard]] const Value& across(Role role) const {
    return role == Role::result ? depth : (role == Role::left ? columns : rows);
  }
  auto operator<=>(const ByAxis&) const = default;
};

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

  /// Leaves out the right operand where the depth group is before the column group. Bricks must then lie in `layer`,
  /// whose groups are in order.
  void keep_lower_triangle(Range layer);
  /// The same product with its groups in another order, and with no triangle.
  [[nodiscard]] Sector reordered(const ByAxis<std::vector<Size>>& orders) const;
  /// The rows and columns of a brick's panel.
  [[nodiscard]] std::pair<Side, Side> sides(Role role, const Brick& brick) const {
    return ByAxis<Side>{{&rows, brick.rows}, {&columns, brick.columns}, {&depth, brick.depth}}.of(role);
  }
  [[nodiscard]] bool needs_any(Range row_groups, Range column_groups) const;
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
