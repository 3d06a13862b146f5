#include "plan/sector.hpp"

#include <algorithm>

#include "plan/distribution.hpp"

namespace torcc {

Sector::Sector(Axis rows, Axis columns, Axis depth, std::vector<Parity> parities, const std::vector<bool>& needed)
    : rows(std::move(rows)), columns(std::move(columns)), depth(std::move(depth)), parities(std::move(parities)) {
  const Brick all = whole();
  for (const Parity parity : {Parity::none, Parity::even, Parity::odd}) {
    if (parity != Parity::none && std::ranges::count(this->parities, parity) == 0) continue;
    std::vector<Size>& sums = needed_above_[static_cast<int>(parity)];
    for (Size column = 0; column < all.columns.end; ++column) {
      sums.push_back(0);
      for (Size row = 0; row < all.rows.end; ++row) {
        sums.push_back(sums.back() +
                       (needed[row * all.columns.end + column] ? this->rows.size(single(row), parity) : 0));
      }
    }
  }
  first_depth_.resize(all.columns.end);
}

void Sector::keep_lower_triangle(Range layer) {
  Size first = layer.begin;
  for (Size column = 0; column < columns.groups().end; ++column) {
    if (column > 0 && columns.group(column) < columns.group(column - 1)) first = layer.begin;
    while (first < layer.end && depth.group(first) < columns.group(column)) ++first;
    first_depth_[column] = first;
  }
}

Sector Sector::reordered(const ByAxis<std::vector<Size>>& orders) const {
  std::vector<bool> still_needed;
  for (const Size row : orders.rows) {
    for (const Size column : orders.columns) still_needed.push_back(needed(row, column));
  }
  return {rows.reordered(orders.rows), columns.reordered(orders.columns), depth.reordered(orders.depth), parities,
          still_needed};
}

bool Sector::needs_any(Range row_groups, Range column_groups) const {
  for (Size column = column_groups.begin; column < column_groups.end; ++column) {
    if (needed_rows(row_groups, column) > 0) return true;
  }
  return false;
}

Size Sector::needed_rows(Range groups, Size column, Parity parity) const {
  const Size* sums = &needed_above_[static_cast<int>(parity)][column * (rows.groups().end + 1)];
  return sums[groups.end] - sums[groups.begin];
}

Brick Sector::trimmed(Brick brick) const {
  const auto idle_column = [&](Size column) {
    return needed_rows(brick.rows, column) == 0 || first_depth(column) >= brick.depth.end;
  };
  const auto idle_row = [&](Size row) { return !needs_any(single(row), brick.columns); };
  while (!brick.empty() && idle_column(brick.columns.begin)) ++brick.columns.begin;
  while (!brick.empty() && idle_column(brick.columns.end - 1)) --brick.columns.end;
  while (!brick.empty() && idle_row(brick.rows.begin)) ++brick.rows.begin;
  while (!brick.empty() && idle_row(brick.rows.end - 1)) --brick.rows.end;
  if (!brick.empty()) brick.depth.begin = std::max(brick.depth.begin, first_depth(brick.columns.begin));
  return brick;
}

std::vector<Brick> Sector::dense_bricks(const Brick& brick) const {
  std::vector<Brick> bricks;
  add_dense_bricks(brick, bricks);
  return bricks;
}

void Sector::add_dense_bricks(Brick brick, std::vector<Brick>& bricks) const {  // NOLINT(misc-no-recursion)
  brick = trimmed(brick);
  if (brick.empty()) return;
  const auto [row_groups, column_groups, depth_groups] = brick;
  bool all_needed = true;
  for (Size column = column_groups.begin; column < column_groups.end; ++column) {
    all_needed = all_needed && needed_rows(row_groups, column) == rows.size(row_groups);
  }
  if (all_needed && first_depth(column_groups.end - 1) <= depth_groups.begin) return bricks.push_back(brick);

  // Halving a triangle, then halving what is left across, leaves one large rectangle and two smaller triangles.
  Range Brick::*halved = &Brick::columns;
  if (all_needed && depth_groups.size() > column_groups.size()) halved = &Brick::depth;
  if (!all_needed && row_groups.size() >= column_groups.size()) halved = &Brick::rows;
  Brick second = brick;
  (brick.*halved).end = (second.*halved).begin = ((brick.*halved).begin + (brick.*halved).end) / 2;
  add_dense_bricks(brick, bricks);
  add_dense_bricks(second, bricks);
}

double Sector::multiply_adds(const Brick& brick) const {
  double count = 0;
  for (const Parity parity : parities) {
    for (Size column = brick.columns.begin; column < brick.columns.end; ++column) {
      const Range live{std::clamp(first_depth(column), brick.depth.begin, brick.depth.end), brick.depth.end};
      count += static_cast<double>(needed_rows(brick.rows, column, parity) * columns.size(single(column), parity)) *
               static_cast<double>(depth.size(live, parity));
    }
  }
  return count;
}

Size Sector::panel_size(const Axis& first, Range first_groups, const Axis& second, Range second_groups) const {
  Size elements = 0;
  for (const Parity parity : parities) {
    elements += padded(first.size(first_groups, parity) * second.size(second_groups, parity));
  }
  return elements;
}

}  // namespace torcc
